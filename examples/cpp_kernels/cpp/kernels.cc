// By the time that compute() is called, the operands are checked and the results allocated.
#include <algorithm>
#include <cmath>

#include "nodes.h"

void acme::compute(const Frames& node, const Tensor& signal, Tensor& windows) {
  const int64_t length = signal.dims[1], count = windows.dims[1], size = windows.dims[2];
  const float* in = signal.data<float>();
  float* out = windows.data<float>();
  for (int64_t row = 0; row < signal.dims[0]; ++row) {
    for (int64_t i = 0; i < count; ++i) {
      out = std::copy_n(in + row * length + i * node.hop, size, out);
    }
  }
}

void acme::compute(const BiasGelu&, const Tensor& x, const Tensor* bias, Tensor& y, Tensor& total) {
  const int64_t width = x.dims.back(), size = x.size();
  const float* in = x.data<float>();
  const float* offsets = bias ? bias->data<float>() : nullptr;
  float *out = y.data<float>(), *sums = total.data<float>();
  for (int64_t i = 0; i < size; ++i) {
    const float sum = in[i] + (offsets ? offsets[i % width] : 0);
    sums[i] = sum;
    out[i] = 0.5f * sum * (1 + std::erf(sum / std::sqrt(2.0f)));
  }
}

void acme::compute(const Requantize& node, const Tensor& x, Tensor& y) {
  const int64_t half = (int64_t(1) << node.shift) / 2, size = x.size();
  const int32_t* in = x.data<int32_t>();
  int8_t* out = y.data<int8_t>();
  for (int64_t i = 0; i < size; ++i) {
    const int64_t scaled = (int64_t(in[i]) * node.multiplier + half) >> node.shift;
    out[i] = int8_t(std::clamp<int64_t>(scaled, -128, 127));
  }
}
