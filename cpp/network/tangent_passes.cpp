#include "network/tangent_passes.hpp"

#include "network/activations.hpp"

namespace mixlet {

template <class T>
TangentPasses<T>::TangentPasses(const Plan& plan, const T* weights)
    : Base(plan, weights, /*keeps_inputs=*/true),
      sum_tangents_(plan.n_lines * stride),
      value_tangents_(plan.n_lines * stride),
      delta_tangents_(plan.n_lines * stride),
      bends_(plan.n_lines * stride) {
  std::fill_n(value_tangents(), plan.n_inputs * stride, T{0});
}

template <class T>
template <class F>
void TangentPasses<T>::for_each_slope(const Layer& layer, const F& f) const {
  const T* const values = this->values();
  const T* const memos = this->memos_.data();
  with_activation(layer.activation, [&]<class H>(H) {
    this->for_each_pack(layer.first_line, layer.n_units, [=](Index at) {
      const V z = V::load(values + at), memo = H::keeps_memo ? V::load(memos + at) : V(0.0);
      f(at, H::slope(z, memo), H::bend(z, memo));
    });
  });
}

template <class T>
void TangentPasses<T>::propagate_deltas() {
  T* const deltas = this->deltas();
  T* const bends = bends_.data();
  for (const Layer& layer : Backwards(plan_.layers)) {
    for_each_slope(layer, [=](Index at, V slope, V bend) {
      const V by_value = V::load(deltas + at);
      (by_value * slope).store(deltas + at);
      (by_value * bend).store(bends + at);
    });
    this->propagate_back(layer, weights_, deltas, deltas, layer.n_input_sources,
                         layer.owns_sources);
  }
}

template <class T>
void TangentPasses<T>::differentiate(FunctionRef<void(T*)> seed) {
  T* const deltas = this->deltas();
  this->for_each_pack(0, plan_.n_lines, [=](Index at) { V(0.0).store(deltas + at); });
  seed(deltas);
  for (const Layer& layer : Backwards(plan_.layers)) {  // (5.74)
    for_each_slope(
        layer, [=](Index at, V slope, V) { (V::load(deltas + at) * slope).store(deltas + at); });
    this->propagate_back(layer, weights_, deltas, deltas, 0, false);
  }
}

template <class T>
void TangentPasses<T>::forward_tangents(const T* direction) {
  T* const sums = sum_tangents_.data();
  T* const values = value_tangents();
  for (const Layer& layer : plan_.layers) {  // (5.101) to (5.103)
    this->propagate(layer, direction, direction + layer.biases, this->values(), sums);
    if (layer.has_hidden_sources()) this->propagate(layer, weights_, nullptr, values, sums);
    for_each_slope(layer,
                   [=](Index at, V slope, V) { (V::load(sums + at) * slope).store(values + at); });
  }
}

template <class T>
void TangentPasses<T>::backward_tangents(const T* direction, bool exact, T* product) {
  T* const tangents = delta_tangents();
  for (const Layer& layer : Backwards(plan_.layers)) {  // (5.107) to (5.111)
    const bool is_bent = exact && layer.activation != Activation::identity;
    this->apply_slopes(layer, tangents, product, is_bent ? bends_.data() : nullptr,
                       sum_tangents_.data());
    this->add_weight_gradient(layer, tangents, this->values(), product);
    this->propagate_back(layer, weights_, tangents, tangents, layer.n_input_sources,
                         layer.owns_sources);
    if (exact && layer.has_hidden_sources()) {
      this->add_weight_gradient(layer, this->deltas(), value_tangents(), product);
      this->propagate_back(layer, direction, this->deltas(), tangents, layer.n_input_sources,
                           false);
    }
  }
}

template class TangentPasses<float>;
template class TangentPasses<double>;

}  // namespace mixlet
