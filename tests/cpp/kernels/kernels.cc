#include <cstring>

#include "nodes.h"

void native::compute(const Repeat& node, const Tensor& x, Tensor& y) {
  if (node.times == 13) throw std::runtime_error("unlucky");
  if (node.times == 14) throw 14;
  if (node.times == 15) x.data<double>();
  const size_t length = x.byte_size();
  for (int64_t i = 0; i < node.times && length; ++i) {
    std::memcpy(y.data<char>() + i * length, x.data<char>(), length);
  }
}

void native::compute(const Copy&, const Tensor& x, const Tensor&, Tensor& y) {
  std::copy_n(x.data<char>(), x.byte_size(), y.data<char>());
}

void native::compute(const Offset&, const Tensor& x, const Tensor* bias, const Tensor* gain,
                     Tensor& y, Tensor* count) {
  for (int64_t i = 0; i < x.size(); ++i) {
    y.data<float>()[i] = x.data<float>()[i] * (gain ? *gain->data<float>() : 1) +
                         (bias ? bias->data<float>()[i] : 0);
  }
  if (count) *count->data<int64_t>() = x.size();
}

void native::compute(const Lengths&, const std::vector<Tensor>& parts, Tensor& y) {
  for (size_t i = 0; i < parts.size(); ++i) y.data<int64_t>()[i] = parts[i].size();
}

void native::compute(const Halves&, const Tensor& x, std::vector<Tensor>& parts) {
  for (size_t i = 0; i < 2; ++i) *parts[i].data<int32_t>() = x.data<int32_t>()[i];
}

void native::compute(const Zeros&, const Tensor&, Tensor& y) {
  std::fill_n(y.data<float>(), y.size(), 0.0f);
}

void native::compute(const Mask&, const Tensor&, Tensor& y) {
  std::fill_n(y.data<bool>(), y.size(), true);
}

void native::compute(const Echo& node, Tensor& y) {
  const auto total = [](const auto& all) { return std::accumulate(all.begin(), all.end(), 0.0); };
  const double numbers[] = {
      double(node.flag), double(node.count), node.alpha, node.wide, double(node.text.size()),
      double(node.by_name), double(node.by_number), double(node.to == ElemKind::float16),
      std::visit([](auto number) { return double(number); }, node.amount),
      double(node.maybe.value_or(-1)), total(node.axes), total(node.gains), total(node.wides),
      node.table ? double(node.table->data<int32_t>()[1]) : -1};
  std::copy(std::begin(numbers), std::end(numbers), y.data<double>());
}
