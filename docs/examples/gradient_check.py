"""Check backpropagation through a mixture against central differences and the NumPy reference."""

import numpy as np

import mixlet as mx

net = mx.Network.mlp(1, [1], mx.losses.MixtureNLL(n_components=1))
net.weights = np.ravel(
    [  # each unit's bias, and its one other weight
        [-1.14339938022, 0.626829670558],  # the hidden unit
        [0.147625024973, 0.269208141326],  # the logit
        [-0.126939642185, -0.0395784292044],  # log sigma
        [0.0589154048316, 0.0677724926114],  # the mean
    ]
)
x, t = [0.0], [1.0]

error, gradient = net.error_and_gradient(x, t)
print("error    ", error)
print("gradient ", gradient)
print("reference", mx.reference.error_and_gradient(net, x, t)[1])
print(mx.check_gradient(net, x, t, step=1e-6))
