// SYCL kernels. Each work-item writes its results to a row of its own.
#include <sycl/sycl.hpp>

using namespace sycl;
using access::address_space;
using access::decorated;

constexpr int ROW = 128;

struct Affine {
  int scale;
  short bias[4];
  double weight;
};

template <int N, typename T, address_space Space>
void double_block(sub_group group, multi_ptr<T, Space, decorated::yes> from,
                  multi_ptr<T, Space, decorated::yes> to) {
  vec<T, N> block = group.load<N>(from);
  for (int k = 0; k < N; ++k) block[k] = block[k] * 2 + k;
  group.store<N>(to, block);
}

// Blocks of 1, 2, 3, 4, 8 and 16 elements, each at a multiple of 16 rows.
template <typename T, address_space Space>
void double_blocks(sub_group group, multi_ptr<T, Space, decorated::yes> from,
                   multi_ptr<T, Space, decorated::yes> to) {
  int step = 16 * group.get_max_local_range()[0];
  group.store(to, T(group.load(from) * 2));
  double_block<2>(group, from + step, to + step);
  double_block<3>(group, from + 2 * step, to + 2 * step);
  double_block<4>(group, from + 3 * step, to + 3 * step);
  double_block<8>(group, from + 4 * step, to + 4 * step);
  double_block<16>(group, from + 5 * step, to + 5 * step);
}

template <typename T> class GlobalBlocks;

template <typename T> void global_blocks(queue q, nd_range<1> range, T *in, T *out) {
  q.parallel_for<GlobalBlocks<T>>(range, [=](nd_item<1> item) {
    auto global = [](T *p) { return address_space_cast<address_space::global_space, decorated::yes>(p); };
    double_blocks(item.get_sub_group(), global(in), global(out));
  });
}

template void global_blocks(queue, nd_range<1>, uint8_t *, uint8_t *);
template void global_blocks(queue, nd_range<1>, uint16_t *, uint16_t *);
template void global_blocks(queue, nd_range<1>, uint32_t *, uint32_t *);
template void global_blocks(queue, nd_range<1>, uint64_t *, uint64_t *);

void submit(queue q, nd_range<1> range, int *in, int *out, Affine affine, buffer<int> &data) {
  q.parallel_for<class Members>(range, [=](nd_item<1> item) {
    sub_group group = item.get_sub_group();
    int *row = out + ROW * item.get_global_id(0);
    *row++ = group.get_local_id()[0];
    *row++ = group.get_local_linear_id();
    *row++ = group.get_local_range()[0];
    *row++ = group.get_local_linear_range();
    *row++ = group.get_max_local_range()[0];
    *row++ = group.get_group_id()[0];
    *row++ = group.get_group_linear_id();
    *row++ = group.get_group_range()[0];
    *row++ = group.get_group_linear_range();
    *row++ = group.leader();
    *row++ = group == item.get_sub_group();
    *row++ = group != item.get_sub_group();
    group.barrier();
    group.barrier(access::fence_space::local_space);
  });

  auto algorithms = [=](auto group, size_t id) {
    int x = in[id], *row = out + ROW * id;
    *row++ = reduce_over_group(group, x, plus<>());
    *row++ = reduce_over_group(group, x, 1000, plus<>());
    *row++ = reduce_over_group(group, x, minimum<>());
    *row++ = reduce_over_group(group, float(x), maximum<>());
    *row++ = reduce_over_group(group, x, bit_xor<>());
    *row++ = reduce_over_group(group, x | 1, multiplies<>());
    *row++ = inclusive_scan_over_group(group, x, plus<>());
    *row++ = inclusive_scan_over_group(group, x, plus<>(), 1000);
    *row++ = exclusive_scan_over_group(group, x, plus<>());
    *row++ = exclusive_scan_over_group(group, x, 1000, plus<>());
    *row++ = any_of_group(group, x > 90);
    *row++ = all_of_group(group, x > -90);
    *row++ = none_of_group(group, x > 90);
    *row++ = group_broadcast(group, x);
    *row++ = group_broadcast(group, x, group.get_local_linear_range() - 1);
    *row++ = joint_reduce(group, in, in + 20, 0, plus<>());
    group_barrier(group);
  };
  q.parallel_for<class SubgroupAlgorithms>(
      range, [=](nd_item<1> item) { algorithms(item.get_sub_group(), item.get_global_id(0)); });
  q.parallel_for<class WorkgroupAlgorithms>(
      range, [=](nd_item<1> item) { algorithms(item.get_group(), item.get_global_id(0)); });

  q.parallel_for<class Shuffles>(range, [=](nd_item<1> item) [[sycl::reqd_sub_group_size(8)]] {
    sub_group group = item.get_sub_group();
    int x = in[item.get_global_id(0)], *row = out + ROW * item.get_global_id(0);
    *row++ = select_from_group(group, x, 7 - group.get_local_linear_id());
    *row++ = permute_group_by_xor(group, x, 5);
    *row++ = shift_group_left(group, x, 2);
    *row++ = shift_group_right(group, x, 3);
    Affine other = permute_group_by_xor(group, Affine{x, {1, 2, 3, short(x)}, x * 0.5}, 1);
    *row++ = other.scale + other.bias[3] + other.weight * 2;
  });

  q.parallel_for<class ByValue>(range, [=](nd_item<1> item) {
    size_t id = item.get_global_id(0);
    Affine own = affine;
    own.bias[id % 4] += 100;
    out[id] = in[id] * affine.scale + own.bias[id / 2 % 4] + affine.weight;
  });

  q.submit([&](handler &h) {
    local_accessor<int> tile(96 * 8, h);
    h.parallel_for<class LocalBlocks>(range, [=](nd_item<1> item) {
      auto local = tile.get_multi_ptr<decorated::yes>();
      size_t lanes = item.get_local_range(0), count = 96 * lanes;
      for (size_t i = item.get_local_id(0); i < count; i += lanes) tile[i] = in[i];
      group_barrier(item.get_group());
      double_blocks(item.get_sub_group(), local, local);
      group_barrier(item.get_group());
      for (size_t i = item.get_local_id(0); i < count; i += lanes) out[i] = tile[i];
    });
  });

  // A plain pointer is generic, and which memory it points to is known only at run time.
  q.submit([&](handler &h) {
    local_accessor<int> tile(64, h);
    h.parallel_for<class Generic>(range, [=](nd_item<1> item) {
      sub_group group = item.get_sub_group();
      size_t id = item.get_local_id(0), first = id - group.get_local_linear_id();
      tile[id] = -in[id];
      group_barrier(item.get_group());
      int *from = group.get_group_linear_id() % 2 ? &tile[first] : in + first;
      group.store(out + first, group.load(from));
    });
  });

  q.submit([&](handler &h) {
    accessor all(data, h, read_write);
    h.parallel_for<class Accessors>(range, [=](nd_item<1> item) {
      int &own = all[item.get_global_id(0)];
      own = sycl::sqrt(float(own * own));
      atomic_ref<int, memory_order::relaxed, memory_scope::device>(*out) += own;
    });
  });
}
