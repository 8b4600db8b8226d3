#include "core/advise/experience.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/expect/layout_rules.hpp"
#include "core/judge/collectives/run_site.hpp"
#include "core/judge/fault_kinds.hpp"
#include "core/model/route.hpp"
#include "core/plan/all_reduce.hpp"

namespace gpulink {
namespace {

std::set<GpuIndex> matched_gpus(const HostMatch& match, const std::vector<GpuIndex>& recorded) {
  std::set<GpuIndex> gpus;
  for (const GpuIndex gpu : recorded) {
    if (match.gpus.contains(gpu)) gpus.insert(match.gpus.at(gpu));
  }
  return gpus;
}

std::set<GpuIndex> all_matched_gpus(const HostMatch& match) {
  std::set<GpuIndex> gpus;
  for (const auto& [recorded, gpu] : match.gpus) gpus.insert(gpu);
  return gpus;
}

bool is_trial_of(const NcclTrial& trial, HostIndex host) {
  return std::ranges::count(trial.gpus, host, &Endpoint::host) == std::ssize(trial.gpus);
}

void add_own_all_reduces(const Result& result, const HostMatch& match, Experience& experience) {
  for (const NcclTrial& trial : result.nccl_trials) {
    const auto bus = trial.bus_bandwidth();
    if (!bus || trial.collective != Collective::all_reduce || !is_trial_of(trial, match.host) ||
        trial.bytes < layout_rules::smallest_telling_all_reduce)
      continue;
    std::vector<GpuIndex> recorded(trial.gpus.size());
    std::ranges::transform(trial.gpus, recorded.begin(), &Endpoint::gpu);
    const std::set<GpuIndex> gpus = matched_gpus(match, recorded);
    if (gpus.size() == recorded.size())
      experience.all_reduces[gpus] = std::max(experience.all_reduces[gpus], *bus);
  }
}

void add_pasted_all_reduces(const Result& result, const HostMatch& match, Experience& experience) {
  for (const CollectiveRun& run : result.collective_runs) {
    if (run.collectives.empty() || run.collectives.front() != Collective::all_reduce || run.sizes.empty())
      continue;
    const auto site = site_of_run(result, run);
    if (!site || site->hosts != 1 || site->groups != 1 || site->wiring != &result.host(match.host)) continue;
    const CollectiveSize& largest = *std::ranges::max_element(run.sizes, {}, &CollectiveSize::bytes);
    const std::set<GpuIndex> gpus = matched_gpus(match, site->gpus);
    if (std::ssize(gpus) == site->ranks && !largest.wrong &&
        largest.bytes >= layout_rules::smallest_telling_all_reduce)
      experience.all_reduces[gpus] = largest.bus;
  }
}

/// The GPUs whose copies failed, with P2P over PCIe and in any other way.
struct FailedCopies {
  std::vector<GpuIndex> with_p2p;
  std::vector<GpuIndex> otherwise;
  bool p2p_passed = false;  ///< between some other GPUs
};

FailedCopies failed_copies(const Result& result, HostIndex index) {
  FailedCopies failed;
  for (const Cell& cell : result.cells) {
    const Flow& flow = cell.flow;
    if (flow.crosses_hosts() || flow.source.host != index) continue;
    const bool p2p = flow.path == Path::peer &&
                     !may_hide_nvlinks(gpu_at(result.host(index), flow.source.gpu())) &&
                     nvlink_count(result.host(index), flow.source.gpu(), flow.destination.gpu()) == 0;
    failed.p2p_passed = failed.p2p_passed || (p2p && cell.status == CellStatus::ok);
    if (!cell.is_fault()) continue;
    for (const Endpoint& end : {flow.source, flow.destination}) {
      if (end.is_gpu()) (p2p ? failed.with_p2p : failed.otherwise).push_back(end.gpu());
    }
  }
  return failed;
}

bool nccl_works_only_without_p2p(const Result& result, HostIndex host) {
  bool failed = false;
  bool cured = false;
  for (const NcclTrial& trial : result.nccl_trials) {
    if (!is_trial_of(trial, host)) continue;
    failed = failed ||
             (!trial.p2p_disabled && std::ranges::count(fault_kinds, trial.status, &FaultKind::status) > 0);
    cured = cured || (trial.p2p_disabled && trial.status == CellStatus::ok);
  }
  return failed && cured;
}

/// Whether NCCL's P2P failed for some pair of GPUs without NVLink, and was tried and worked on NVLink. A
/// fault that needs more than two ranks spares every pair, and says nothing of NVLink.
bool nccl_fails_only_on_pcie(const Result& result, HostIndex host) {
  bool worked_on_nvlink = false;
  bool failed_on_pcie = false;
  for (const NcclTrial& trial : result.nccl_trials) {
    if (!is_trial_of(trial, host) || trial.p2p_disabled || trial.gpus.size() != 2) continue;
    const bool linked =
        nvlink_count(result.host(host), trial.gpus.front().gpu(), trial.gpus.back().gpu()) > 0;
    const bool worked = trial.status == CellStatus::ok;
    if (linked && !worked) return false;
    worked_on_nvlink = worked_on_nvlink || linked;
    failed_on_pcie = failed_on_pcie || !worked;
  }
  return worked_on_nvlink && failed_on_pcie;
}

/// Whether P2P alone can be its cause.
bool may_come_from_p2p(Code code) {
  return traits_of(code).symptom == Symptom::failed_transfer || code == Code::p2p_slower_than_staged ||
         code == Code::collapse_under_load;
}

void add_finding(const Finding& finding, const HostMatch& match, bool nccl_cured, Experience& experience) {
  std::set<GpuIndex> gpus = matched_gpus(match, finding.gpus);
  const bool cured = nccl_cured && (finding.code == Code::nccl_hang || finding.code == Code::nccl_failed);
  if (finding.severity == Severity::fail && !cured && !may_come_from_p2p(finding.code))
    experience.failing_without_p2p.insert(gpus.begin(), gpus.end());
  if (finding.code == Code::slow_gpu) experience.slow.insert(gpus.begin(), gpus.end());
  if (finding.code == Code::collapse_under_load) {
    experience.p2p_troubles.push_back({all_matched_gpus(match), PcieClass::phb, false,
                                       "P2P through the CPU collapsed when several GPUs sent at once"});
  }
  // Each layout says itself where it lacks P2P.
  if (finding.code == Code::p2p_unavailable) return;
  experience.warnings.push_back(fmt::format("`gpulink check` {} {}: {}",
                                            finding.severity == Severity::fail ? "fails with" : "warns of",
                                            name(finding.code), finding.message));
}

using PairBandwidths = std::map<std::pair<GpuIndex, GpuIndex>, Bandwidth>;

/// The best from each GPU to each other, in the numbers of the host in hand.
PairBandwidths best_copies(const Result& result, const HostMatch& match, Path path) {
  PairBandwidths best;
  for (const Cell& cell : result.cells) {
    const Flow& flow = cell.flow;
    if (flow.path != path || flow.source.host != match.host || flow.crosses_hosts() || cell.contended() ||
        flow.quantity != Quantity::bandwidth || !match.gpus.contains(flow.source.gpu()) ||
        !match.gpus.contains(flow.destination.gpu()))
      continue;
    if (const auto rate = cell.bandwidth()) {
      Bandwidth& known = best[{match.gpus.at(flow.source.gpu()), match.gpus.at(flow.destination.gpu())}];
      known = std::max(known, *rate);
    }
  }
  return best;
}

/// Among the pairs that copy much faster through host memory than with P2P.
P2pTrouble slow_p2p_of(const Result& result, const HostMatch& match, const PairBandwidths& staged) {
  std::map<GpuIndex, GpuIndex> recorded;
  for (const auto& [then, now] : match.gpus) recorded[now] = then;
  P2pTrouble trouble{{}, PcieClass::sys, false, "P2P was measured slower than copying through host memory"};
  for (const auto& [pair, direct] : best_copies(result, match, Path::peer)) {
    if (!staged.contains(pair) || direct >= staged.at(pair) * layout_rules::harmful_p2p_share) continue;
    trouble.gpus.insert({pair.first, pair.second});
    if (pcie_class(result.host(match.host), recorded.at(pair.first), recorded.at(pair.second)) !=
        PcieClass::sys)
      trouble.nearest = PcieClass::pix;
  }
  return trouble;
}

bool trouble_affects(const P2pTrouble& trouble, const Host& host, GpuIndex a, GpuIndex b) {
  if (a == b || !trouble.gpus.contains(a) || !trouble.gpus.contains(b)) return false;
  if (nvlink_count(host, a, b) > 0) return trouble.on_nvlink;
  return pcie_class(host, a, b).value_or(PcieClass::sys) >= trouble.nearest;
}

bool any_pair(const std::vector<GpuIndex>& gpus, const auto& holds) {
  for (const GpuIndex a : gpus) {
    for (const GpuIndex b : gpus) {
      if (a < b && holds(a, b)) return true;
    }
  }
  return false;
}

}  // namespace

void Experience::add(const JudgedResult& judged, const HostMatch& match) {
  const Result& result = judged.result;
  const Host& host = result.host(match.host);
  add_pasted_all_reduces(result, match, *this);
  add_own_all_reduces(result, match, *this);
  staged_copies.merge(best_copies(result, match, Path::staged));
  const FailedCopies failed = failed_copies(result, match.host);
  failing_without_p2p.merge(matched_gpus(match, failed.otherwise));
  // The usual cause is a setting of the whole machine, which would hit the untested GPUs too.
  const bool everywhere = !failed.p2p_passed && failed.otherwise.empty();
  if (!failed.with_p2p.empty())
    p2p_troubles.push_back({everywhere ? all_matched_gpus(match) : matched_gpus(match, failed.with_p2p),
                            PcieClass::pix, false, "P2P copies over PCIe failed"});
  if (std::ranges::any_of(host.pasted.stopped_benchmarks, &StoppedBenchmark::in_p2p))
    p2p_troubles.push_back(
        {all_matched_gpus(match), PcieClass::pix, false, "a benchmark stopped in its P2P copies"});
  const bool nccl_cured = nccl_works_only_without_p2p(result, match.host);
  if (nccl_cured)
    p2p_troubles.push_back({all_matched_gpus(match), PcieClass::pix,
                            !nccl_fails_only_on_pcie(result, match.host),
                            "NCCL failed with P2P and worked without it"});
  for (const Finding& finding : judged.findings) {
    const bool elsewhere = !finding.hosts.empty() && std::ranges::count(finding.hosts, match.host) == 0;
    if (finding.severity == Severity::info || finding.accepted || elsewhere) continue;
    add_finding(finding, match, nccl_cured, *this);
    if (finding.code == Code::p2p_slower_than_staged)
      p2p_troubles.push_back(slow_p2p_of(result, match, staged_copies));
  }
}

bool Experience::affects(const Host& host, GpuIndex a, GpuIndex b) const {
  return std::ranges::any_of(p2p_troubles,
                             [&](const P2pTrouble& one) { return trouble_affects(one, host, a, b); });
}

std::optional<P2pLimit> Experience::limit_for(const Host& host, const std::vector<GpuIndex>& gpus) const {
  const P2pTrouble* widest = nullptr;
  for (const P2pTrouble& trouble : p2p_troubles) {
    if (!any_pair(gpus, [&](GpuIndex a, GpuIndex b) { return trouble_affects(trouble, host, a, b); }))
      continue;
    if (widest == nullptr || trouble.on_nvlink || trouble.nearest < widest->nearest) widest = &trouble;
  }
  if (widest == nullptr) return std::nullopt;
  if (widest->nearest != PcieClass::pix)
    return P2pLimit{"NCCL_P2P_LEVEL", widest->nearest == PcieClass::phb ? "PXB" : "PHB", widest->evidence};
  // NCCL_P2P_DISABLE would turn off NVLink too.
  if (!widest->on_nvlink &&
      any_pair(gpus, [&](GpuIndex a, GpuIndex b) { return nvlink_count(host, a, b) > 0; }))
    return P2pLimit{"NCCL_P2P_LEVEL", "NVL", widest->evidence};
  return P2pLimit{"NCCL_P2P_DISABLE", "1", widest->evidence};
}

}  // namespace gpulink
