#include "core/advise/ranking.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

#include "core/advise/frameworks.hpp"
#include "core/advise/memory_fit.hpp"
#include "core/advise/tensor_groups.hpp"
#include "core/expect/layout_rules.hpp"

namespace gpulink {
namespace {

class LayoutSearch {
 public:
  LayoutSearch(const Survey& survey, const Experience& experience, const Availability& availability,
               const AdviceRequest& request)
      : host_(&survey.host),
        availability_(&availability),
        request_(&request),
        framework_(&traits_of(request.framework)),
        finder_(survey, experience),
        most_(std::min(availability.free.size(), request.gpus.value_or(availability.free.size()))) {}

  std::vector<Layout> ranked() const {
    std::vector<Layout> layouts;
    for (const std::size_t size : layout_rules::usual_tensor_sizes) add_layouts(size, layouts);
    for (const std::size_t size : layout_rules::rare_tensor_sizes) {
      if (most_ % size == 0) add_layouts(size, layouts);
    }
    std::ranges::stable_sort(layouts, std::greater{}, [&](const Layout& layout) { return merit(layout); });
    return layouts;
  }

 private:
  /// As many stages as possible. If only some of them have NVLink, those alone are a layout too.
  void add_layouts(std::size_t size, std::vector<Layout>& layouts) const {
    std::size_t stages = most_ / size;
    if (framework_->one_split_mode && size > 1) stages = std::min<std::size_t>(stages, 1);
    std::optional<Layout> widest;
    for (; stages > 0 && !widest; --stages) widest = layout_of(size, stages);
    if (!widest) return;
    layouts.push_back(*widest);
    Layout linked = *widest;
    if (std::erase_if(linked.stages,
                      [](const TensorGroup& stage) { return stage.links > GroupLinks::nvlink_ring; }) > 0 &&
        !linked.stages.empty() && take_weights(linked))
      layouts.push_back(linked);
  }

  bool splits_by_memory(std::size_t size) const { return framework_->one_split_mode && size == 1; }

  std::optional<Layout> layout_of(std::size_t size, std::size_t stages) const {
    Availability usable = *availability_;
    if (request_->model) usable = with_room_for(request_->model->weights / (size * stages), *host_, usable);
    if (splits_by_memory(size) && usable.free.size() < stages) usable = largest_gpus(stages);
    Layout layout{.stages = finder_.find(usable, size, stages)};
    if (layout.stages.empty() || !take_weights(layout)) return std::nullopt;
    return layout;
  }

  Availability largest_gpus(std::size_t count) const {
    Availability largest = *availability_;
    std::ranges::stable_sort(largest.free, std::greater{},
                             [&](GpuIndex gpu) { return memory_of(gpu_at(*host_, gpu)); });
    largest.free.resize(count);
    std::ranges::sort(largest.free);
    return largest;
  }

  /// False if they are known not to fit.
  bool take_weights(Layout& layout) const {
    if (!request_->model) return true;
    const Bytes weights = request_->model->weights;
    const Availability own{.free = layout.order()};
    const auto room = room_for_weights(*host_, own.free);
    const Bytes share = weights / own.free.size();
    layout.weights_per_gpu = share;
    if (!splits_by_memory(layout.tensor_parallel()) || !room)
      return with_room_for(share, *host_, own).free.size() == own.free.size();
    const double filled = static_cast<double>(weights.count) / static_cast<double>(room->count);
    for (const GpuIndex gpu : own.free) {
      const auto its_room =
          static_cast<double>(room_for_weights(gpu_at(*host_, gpu)).value_or(Bytes{}).count);
      layout.weights_per_gpu = std::max(layout.weights_per_gpu.value_or(share),
                                        Bytes{static_cast<std::uint64_t>(its_room * filled)});
    }
    return filled <= 1;
  }

  /// Tensor parallelism makes every request faster, but only on links that keep up with its all-reduces. So
  /// large groups come first on NVLink, and last on slow links; groups of one GPU, at 1, lie between.
  double worth_of_groups(const Layout& layout) const {
    const auto size = static_cast<double>(layout.tensor_parallel());
    const GroupLinks links = layout.weakest().links;
    if (layout.tensor_parallel() == 1) return 1;
    if (links == GroupLinks::pcie_pair) return 1.5;
    if (links > GroupLinks::pcie_pair) return 1 / size;
    // Without the custom all-reduce, a group comes just after one of half its size that keeps it.
    return framework_->custom_all_reduce && why_no_custom_all_reduce(layout) ? 0.45 * size : size;
  }

  /// Only if these GPUs are known to hold the model with room to spare, and no number was asked for.
  bool may_leave_gpus_idle(const std::vector<GpuIndex>& gpus) const {
    const auto room = room_for_weights(*host_, gpus);
    if (request_->gpus || !request_->model || !room || framework_->trains) return false;
    const double filled =
        static_cast<double>(request_->model->weights.count) / static_cast<double>(room->count);
    return filled * layout_rules::usable_memory_share <= layout_rules::tight_memory_share;
  }

  std::tuple<bool, bool, double, std::size_t> merit(const Layout& layout) const {
    const std::vector<GpuIndex> gpus = layout.order();
    const bool runs_most_models = framework_->one_split_mode ? layout.tensor_parallel() == 1
                                                             : std::has_single_bit(layout.tensor_parallel());
    const bool large_enough = gpus.size() == most_ || may_leave_gpus_idle(gpus);
    return {runs_most_models, large_enough, worth_of_groups(layout), gpus.size()};
  }

  const Host* host_;
  const Availability* availability_;
  const AdviceRequest* request_;
  const FrameworkTraits* framework_;
  GroupFinder finder_;
  std::size_t most_;
};

}  // namespace

std::vector<Layout> rank_layouts(const Survey& survey, const Experience& experience,
                                 const Availability& availability, const AdviceRequest& request) {
  return LayoutSearch(survey, experience, availability, request).ranked();
}

}  // namespace gpulink
