"""A network that is not layered (PRML figure 5.2), printed as formulas."""

import mixlet as mx

g = mx.Graph()
x1, x2 = g.inputs("x1", "x2")
z1, z2, z3 = g.units("z1", "z2", "z3", activation="tanh")
y1, y2 = g.outputs("y1", "y2")

weights = {
    z1: {x1: -1.09452152850896, x2: -0.164124254873188},
    z2: {x2: 0.174092041861453, z1: -0.163732466505426},
    z3: {x1: -0.823260928657359, z1: -0.743349301302604},
    y1: {x1: 0.741514177328782, z3: 1.30098908005562},
    y2: {z2: -0.560284110426476, z3: -0.360757120405139},
}
for target, sources in weights.items():
    g.link(sources, target)

net = mx.Network(g)
for target, sources in weights.items():
    for source, weight in sources.items():
        net[source, target] = weight

print(net.forward([[1, 2]]))
print(net.dump("r"))
print(net.dump("python"))
mx.plot.network(net).figure.savefig("any_shape.png")
