#include "core/advise/advice.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/advise/advice_notes.hpp"
#include "core/advise/frameworks.hpp"
#include "core/advise/layout_reason.hpp"
#include "core/advise/memory_fit.hpp"
#include "core/advise/ranking.hpp"
#include "core/base/counted.hpp"
#include "core/expect/layout_rules.hpp"
#include "core/place/device_lists.hpp"
#include "core/place/reasons.hpp"

namespace gpulink {
namespace {

bool needs_more_than(const Host& host, const std::vector<GpuIndex>& gpus, const AdviceRequest& request) {
  const auto room = room_for_weights(host, gpus);
  return request.gpus.value_or(1) > gpus.size() || (request.model && room && *room < request.model->weights);
}

/// If P2P alone makes so many GPUs fail that too few are left, they are used without it.
Availability usable_gpus(const Survey& survey, const Experience& experience, const AdviceRequest& request) {
  const auto available = [&](const Criteria& criteria) {
    const Availability now = find_available(survey.host, criteria);
    return request.include_busy ? overlooking(overlooking(now, Obstacle::busy), Obstacle::reserved) : now;
  };
  Availability healthy = available(survey.criteria);
  if (healthy.free.size() >= std::min<std::size_t>(2, request.gpus.value_or(2)) &&
      !needs_more_than(survey.host, healthy.free, request))
    return healthy;
  Criteria lenient = survey.criteria;
  for (const P2pTrouble& trouble : experience.p2p_troubles) {
    for (const GpuIndex gpu : trouble.gpus) {
      if (!experience.failing_without_p2p.contains(gpu)) lenient.failing.erase(gpu);
    }
  }
  return available(lenient);
}

/// Empty for a GPU that would not hold the others back.
std::string why_weak(const Gpu& gpu, Bytes largest, const Experience& experience) {
  if (experience.slow.contains(gpu.index)) return "is slow (slow-gpu)";
  const Bytes memory = memory_of(gpu).value_or(largest);
  if (static_cast<double>(memory.count) >= static_cast<double>(largest.count) * layout_rules::small_gpu_share)
    return "";
  return fmt::format("has only {} of memory, where others have {}", to_string(memory), to_string(largest));
}

void leave_out_weak_gpus(const Host& host, const Experience& experience, const AdviceRequest& request,
                         Availability& availability) {
  Bytes largest;
  for (const GpuIndex gpu : availability.free)
    largest = std::max(largest, memory_of(gpu_at(host, gpu)).value_or(Bytes{}));
  Availability strong = availability;
  std::erase_if(strong.free, [&](GpuIndex gpu) {
    const std::string why = why_weak(gpu_at(host, gpu), largest, experience);
    if (!why.empty()) strong.excluded.push_back({gpu, Obstacle::unusable, why});
    return !why.empty();
  });
  if (!needs_more_than(host, strong.free, request)) availability = std::move(strong);
}

std::string exclusions_and_remedy(const Availability& availability) {
  std::vector<std::string> sentences = explain_exclusions(availability.excluded);
  if (std::ranges::any_of(availability.excluded, &Exclusion::passing))
    sentences.emplace_back("Add --include-busy to plan for when they are free.");
  return fmt::format("{}", fmt::join(sentences, " "));
}

void refuse_too_few_gpus(const Host& host, const Availability& availability, const AdviceRequest& request) {
  if (host.gpus.empty())
    throw Error(Failure::unmet_request, host.name + " shows no GPU",
                "Add the output of `nvidia-smi topo -m`.");
  if (request.gpus == std::size_t{0}) throw Error(Failure::bad_input, "a layout needs at least one GPU");
  if (request.gpus > host.gpus.size())
    throw Error(Failure::unmet_request,
                fmt::format("{} has only {}", host.name, counted(host.gpus.size(), "GPU")), "Ask for fewer.");
  if (availability.free.empty())
    throw Error(Failure::unmet_request, "no GPU of " + host.name + " can take a job",
                exclusions_and_remedy(availability));
}

Error fits_nowhere(const Host& host, Availability availability, const AdviceRequest& request) {
  const ModelSize model = request.model.value_or(ModelSize{});
  std::vector<GpuIndex>& gpus = availability.free;
  std::ranges::stable_sort(gpus, std::greater{}, [&](GpuIndex gpu) { return memory_of(gpu_at(host, gpu)); });
  gpus.resize(std::min(gpus.size(), request.gpus.value_or(gpus.size())));
  const Bytes room = room_for_weights(host, gpus).value_or(model.weights);
  std::vector<std::string> sentences{
      room >= model.weights
          ? "Equal shares do not fit in the smaller GPUs; --for llama.cpp splits a model by memory."
          : fmt::format(
                "There is room for {}, which is {:.0f}% of the memory. Quantize the model, or use more GPUs.",
                gigabytes_text(room), 100 * layout_rules::usable_memory_share),
      model.assumption, exclusions_and_remedy(availability)};
  std::erase(sentences, "");
  return {Failure::unmet_request,
          fmt::format("{} of weights do not fit in the memory of {}", gigabytes_text(model.weights),
                      counted(gpus.size(), "GPU")),
          fmt::format("{}", fmt::join(sentences, " "))};
}

/// Numbers, because older versions of vLLM and SGLang crash on UUIDs. Beside a GPU in MIG mode only UUIDs are
/// sure.
VariableList environment_for(const Host& host, const Layout& layout) {
  const DeviceList devices = device_list(host, layout.order(), !has_mig_gpu(host));
  VariableList variables;
  if (devices.needs_bus_order) variables.emplace_back("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
  variables.emplace_back("CUDA_VISIBLE_DEVICES", devices.visible_devices);
  if (layout.p2p_limit) variables.emplace_back(layout.p2p_limit->variable, layout.p2p_limit->value);
  return variables;
}

}  // namespace

Advice advise(const Survey& survey, const Experience& experience, const AdviceRequest& request) {
  const Host& host = survey.host;
  Availability availability = usable_gpus(survey, experience, request);
  refuse_too_few_gpus(host, availability, request);
  leave_out_weak_gpus(host, experience, request, availability);
  Advice advice{host, rank_layouts(survey, experience, availability, request), availability.excluded};
  if (advice.layouts.empty()) throw fits_nowhere(host, availability, request);
  const FrameworkTraits& framework = traits_of(request.framework);
  for (Layout& layout : advice.layouts) {
    layout.p2p_limit = experience.limit_for(host, layout.order());
    layout.environment = environment_for(host, layout);
    if (framework.command != nullptr) layout.command = framework.command(layout);
    layout.reason = reason_for(host, layout, request);
  }
  add_notes(survey, experience, availability, request, advice);
  return advice;
}

Survey survey_for_advice(const JudgedResult& recording, HostIndex host,
                         const std::optional<std::string>& visible) {
  Survey survey = survey_recording(recording, host, visible);
  // Nobody uses a machine that is only described.
  if (!visible && is_only_described(survey.host)) survey.notes.clear();
  if (!visible && survey.host.cuda.value_or(CudaView{}).visible_devices)
    survey.criteria.allowed = indices_in_cuda_order(survey.host);
  // A file does not say which GPUs are free now, and people often paste nvidia-smi while their own job runs.
  if (const Availability then = find_available(survey.host, survey.criteria);
      then.free.empty() && !overlooking(then, Obstacle::busy).free.empty()) {
    for (Gpu& gpu : survey.host.gpus) gpu.use.reset();
    survey.notes.emplace_back("The input shows the GPUs in use. This advice is for when they are free.");
  }
  if (const std::size_t hosts = recording.result.hosts.size(); hosts > 1) {
    survey.notes.push_back(
        fmt::format("This is for {} alone, one of {} hosts. To span hosts, keep TP inside each host, and "
                    "multiply PP by their number.",
                    survey.host.name, hosts));
  }
  return survey;
}

}  // namespace gpulink
