// What the test of the rails leaves open.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/analysis/host_lists.hpp"
#include "core/base/enumerate.hpp"
#include "core/expect/network/rail_thresholds.hpp"
#include "core/judge/host_state/state_facts.hpp"
#include "core/judge/rails/rail_ends.hpp"
#include "core/judge/rails/rail_findings.hpp"

namespace gpulink {
namespace {

/// Completes "…, because "; empty for an end that was tested as a job would use it.
std::string why_not_tested(const Result& result, const RailEnd& end) {
  if (end.state == RailState::bypassed) return "the data went through " + enumerate(end.other_carriers);
  if (end.starved) return "a rank got too little CPU time";
  if (end.state != RailState::untested) {
    const Nic* nic = nic_of(result, *end.port);
    const bool without_rdma = nic != nullptr && nic->rdma && end.port->kind == RailKind::tcp;
    return without_rdma ? "RDMA needs NCCL and a GPU, so only TCP was used" : "";
  }
  if (!end.port->left_out.empty()) return end.port->left_out;
  for (const RailFlow* flow : end.flows) {
    if (!flow->cell.note().empty()) return flow->cell.note();
  }
  return "the run ended first";
}

bool sent_with_other_rdma_nics(const Result& result, const RailEnd& end) {
  if (end.sent == nullptr) return false;
  return std::ranges::any_of(result.host(end.port->host).nics, [&](const Nic& nic) {
    return nic.rdma && nic.name != end.port->nic && std::ranges::count(end.sent->carriers, nic.name) > 0;
  });
}

/// With few hosts, a NIC that is slow on most of them has no healthy one to be compared with.
bool is_low_for_its_port(const Result& result, const RailEnd& end) {
  if (end.state != RailState::ok || end.port->kind != RailKind::rdma || is_side_nic(result, *end.port))
    return false;
  const auto usual = usual_rate_of_port(result, *end.port);
  return usual && end.measured() < *usual * rail_thresholds::share_of_other_hosts;
}

/// "mlx5_1 and mlx5_2 of node[1-4]" for each group of hosts with the same NICs.
std::string nics_by_host(const Result& result, const std::map<HostIndex, std::set<std::string>>& nics) {
  constexpr std::size_t most_named = 8;
  constexpr std::size_t most_groups = 3;
  std::map<std::set<std::string>, std::vector<HostIndex>> groups;
  for (const auto& [host, names] : nics) groups[names].push_back(host);
  const HostLists lists(result);
  std::vector<std::string> texts;
  texts.reserve(groups.size());
  for (const auto& [names, hosts] : groups) {
    texts.push_back(fmt::format("{} of {}", enumerate({names.begin(), names.end()}, most_named),
                                hosts.size() == result.hosts.size() ? "every host" : lists.brief(hosts)));
  }
  return enumerate(texts, most_groups);
}

void add_down_nics(const Result& result, std::vector<Omission>& omissions) {
  std::map<HostIndex, std::set<std::string>> down;
  for (HostIndex host; host.value < std::ssize(result.hosts); ++host.value) {
    for (const Nic& nic : result.host(host).nics) {
      if (nic.rdma && !nic.ports.empty() && !is_active_rdma(nic)) down[host].insert(nic.name);
    }
  }
  if (down.empty()) return;
  const std::string what = fmt::format("the RDMA NICs that are down: {}", nics_by_host(result, down));
  omissions.emplace_back(what, what);
}

void add_full_counters(const Result& result, std::vector<Omission>& omissions) {
  std::map<HostIndex, std::set<std::string>> full;
  for (const PortCount& count : result.rails.counts) {
    const auto limit = std::ranges::find(rail_thresholds::counter_limits, count.counter,
                                         &rail_thresholds::CounterLimit::counter);
    if (count.before == limit->full && count.growth() == 0) full[count.host].insert(count.nic);
  }
  if (full.empty()) return;
  const std::string what =
      fmt::format("new errors on {}, because an error counter is at its maximum (`perfquery -R` resets it)",
                  nics_by_host(result, full));
  omissions.emplace_back(what, what);
}

}  // namespace

std::vector<Omission> rail_omissions(const Result& result, const std::vector<Rail>& rails) {
  constexpr std::size_t most_in_brief = 2;
  std::map<std::string, RailEnds> by_reason;
  RailEnds unconfirmed;
  RailEnds grouped;
  RailEnds low;
  for (const Rail& rail : rails) {
    for (const RailEnd& end : rail.ends) {
      const std::string reason = why_not_tested(result, end);
      if (!reason.empty()) by_reason[reason].push_back(&end);
      if (end.state == RailState::ok && !end.confirmed && rail.kind != RailKind::nvlink)
        unconfirmed.push_back(&end);
      if (end.confirmed && rail.kind == RailKind::rdma && sent_with_other_rdma_nics(result, end))
        grouped.push_back(&end);
      if (is_low_for_its_port(result, end)) low.push_back(&end);
    }
  }
  std::vector<Omission> omissions;
  for (const auto& [reason, ends] : by_reason) {
    const std::string what = fmt::format("{}, because {}", nics_in_words(result, ends), reason);
    omissions.emplace_back(what, by_reason.size() <= most_in_brief ? what : nics_in_words(result, ends));
  }
  if (!unconfirmed.empty()) {
    const std::string what = fmt::format("whether {} carried the data", nics_in_words(result, unconfirmed));
    omissions.emplace_back(what + " (the byte counters could not be read, or other traffic hid it)", what);
  }
  if (!grouped.empty()) {
    const std::string what = fmt::format("the speed of {} alone", nics_in_words(result, grouped));
    omissions.emplace_back(what + " (NCCL's plugin sent through several NICs at once, as on EFA; use --nccl)",
                           what + " (use --nccl)");
  }
  if (!low.empty()) {
    const std::string what = fmt::format(
        "why {} reached only {} GB/s, where the port should give about {} (compare with ib_write_bw)",
        nics_in_words(result, low), number_text(low.front()->measured().value().gb_per_s),
        number_text(usual_rate_of_port(result, *low.front()->port).value().gb_per_s));
    omissions.emplace_back(what, what);
  }
  add_down_nics(result, omissions);
  add_full_counters(result, omissions);
  return omissions;
}

}  // namespace gpulink
