#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/judge/cluster_findings.hpp"
#include "core/judge/rails/rail_ends.hpp"
#include "core/judge/rails/rail_findings.hpp"

namespace gpulink {
namespace {

RailExpectation expected_of(const RailEnd& end) {
  return end.expected.value_or(RailExpectation{});
}

double share_of_usual(const RailEnd* end) {
  return end->measured().value_or(Bandwidth{}).gb_per_s / expected_of(*end).usual.gb_per_s;
}

std::string reference_in_words(const RailEnd& end) {
  const RailExpectation expected = expected_of(end);
  const std::string usual = number_text(expected.usual.gb_per_s);
  switch (expected.basis) {
    case RailBasis::site:
      return fmt::format("the site's minimum is {} GB/s", usual);
    case RailBasis::other_hosts:
      return fmt::format("the same rail gives {} GB/s on other hosts", usual);
    case RailBasis::other_rails:
      return fmt::format("other rails give {} GB/s", usual);
    case RailBasis::port_rate:
      break;
  }
  if (!end.port_rate) return fmt::format("about {} GB/s is normal", usual);
  return fmt::format("a port of {} Gb/s should give about {} GB/s", number_text(end.port_rate->gb_per_s * 8),
                     usual);
}

const char* fix_for_slow_nic(const RailEnd& end, bool everywhere) {
  if (end.port->kind == RailKind::nvlink)
    return "Check `nvidia-smi nvlink -s` and the rack's NVLink switch trays, and reseat the tray if it stays "
           "slow.";
  if (!everywhere) {
    return end.port->kind == RailKind::rdma ? "Check the cable, the switch port (`mlxlink`, `ibstat`) and "
                                              "the NIC's PCIe link (`lspci -vv`)."
                                            : "Check the cable, the switch port (`ethtool`) and any traffic "
                                              "shaping (`tc qdisc`) on that host.";
  }
  if (end.port->kind == RailKind::rdma) {
    return "Check this rail's switches. If `ib_write_bw` is fast on it, check GPUDirect RDMA and ACS on the "
           "hosts. If jobs do not use this NIC, name the others with --nic A,B.";
  }
  return "Check this rail's switch, its MTU and any traffic shaping. If it is slower by design, as a "
         "management "
         "network is, name the other NICs with --nic A,B.";
}

/// It speaks of the slowest end that was measured alone, or else of the slowest.
Finding slow_rail_finding(const Result& result, const RailEnds& ends, bool everywhere) {
  const RailEnd& worst = **std::ranges::min_element(
      ends, {}, [](const RailEnd* end) { return std::pair(!end->alone, share_of_usual(end)); });
  // One TCP flow may miss its port's rate for reasons that do not slow a job with many.
  const bool loose = worst.port->kind == RailKind::tcp && expected_of(worst).basis == RailBasis::port_rate;
  Finding finding = blaming(everywhere ? Code::slow_network : Code::slow_host,
                            worst.alone && !loose ? Severity::fail : Severity::warn, ends);
  const Flow& flow = worst.sent->cell.flow;
  finding.message = fmt::format(
      "{} {} slow: {} GB/s, while {}.", nics_in_words(result, ends), names_several(ends) ? "are" : "is",
      number_text(worst.measured().value_or(Bandwidth{}).gb_per_s), reference_in_words(worst));
  finding.evidence = fmt::format(
      "With its best partners, {} sends {} and receives {} GB/s; the minimum is {}. It was measured {}, from "
      "{} "
      "with messages of {} on the path {}{}.",
      nics_in_words(result, {&worst}), number_text(rate_of(worst.sent).gb_per_s),
      number_text(rate_of(worst.received).gb_per_s), number_text(expected_of(worst).minimum.gb_per_s),
      worst.alone ? "alone" : "while other hosts were sending", to_string(flow.source), to_string(flow.bytes),
      name(flow.path), worst.confirmed ? ", and its counters confirm that it carried the data" : "");
  finding.cost = fmt::format(
      "Transfers through it take {:.1f} times as long, and a collective waits for its "
      "slowest rail.",
      1 / share_of_usual(&worst));
  finding.fix = fix_for_slow_nic(worst, everywhere);
  return finding;
}

std::vector<Finding> slow_rail_findings(const Result& result, const std::vector<Rail>& rails) {
  std::map<RailKind, RailEnds> whole_rails;
  std::map<std::pair<HostIndex, bool>, RailEnds> by_host;
  for (const Rail& rail : rails) {
    const bool everywhere = rail.is_everywhere(RailState::slow);
    for (const RailEnd& end : rail.ends) {
      if (end.state != RailState::slow) continue;
      if (everywhere) whole_rails[rail.kind].push_back(&end);
      if (!everywhere || end.behind_other_hosts)
        by_host[{end.port->host, rail.kind == RailKind::nvlink}].push_back(&end);
    }
  }
  std::vector<Finding> findings;
  findings.reserve(whole_rails.size() + by_host.size());
  for (auto& [kind, ends] : whole_rails) findings.push_back(slow_rail_finding(result, ends, true));
  for (const auto& [host, ends] : by_host) findings.push_back(slow_rail_finding(result, ends, false));
  return findings;
}

/// It is left out where the flows between ranks give the same finding.
void add_starved_rails(const Result& result, const std::vector<Rail>& rails, std::vector<Finding>& findings) {
  RailEnds starved;
  for (const Rail& rail : rails) {
    for (const RailEnd& end : rail.ends) {
      if (end.starved) starved.push_back(&end);
    }
  }
  if (starved.empty() || std::ranges::count(findings, Code::cpu_starved, &Finding::code) > 0) return;
  Finding& finding = findings.emplace_back(Finding{
      .code = Code::cpu_starved,
      .severity = Severity::warn,
      .message = fmt::format("gpulink was short of CPU time, so {} could not be judged.",
                             nics_in_words(result, starved)),
      .evidence =
          "The bandwidth there was low, but the pauses of the processes at its ends can explain that.",
      .cost = "A job's ranks there would be held up the same way, and a slow NIC could go unseen.",
      .fix = "Look for other processes (top) and a CPU limit on the container or cgroup. Then repeat the "
             "check."});
  for (const RailEnd* end : starved) blame_host(result, end->port->host, finding);
}

/// Whether the flows between ranks went through a NIC that the rail's finding blames on this host.
bool explains_host(const Result& result, const Finding& of_rail, HostIndex host) {
  bool known = false;
  for (const NicUse& use : result.nic_uses) {
    if (use.sender.host != host) continue;
    known = true;
    for (const std::string& nic : use.nics) {
      if (std::ranges::count(of_rail.parts, Part{PartKind::nic, nic, host}) > 0) return true;
    }
  }
  return !known && std::ranges::count(of_rail.hosts, host) > 0;
}

bool explains_finding(const Result& result, const Finding& of_rail, const Finding& other) {
  if (traits_of(other.code).symptom != Symptom::slow_route || other.severity > of_rail.severity) return false;
  const auto is_explained = [&](HostIndex host) { return explains_host(result, of_rail, host); };
  if (other.code == Code::slow_network) return std::ranges::all_of(other.hosts, is_explained);
  return of_rail.code == Code::slow_host && std::ranges::any_of(other.hosts, is_explained);
}

}  // namespace

std::vector<Finding> with_slow_rails(const RunEvidence& run, std::vector<Finding> between_ranks) {
  std::vector<Finding> findings = slow_rail_findings(run.result, run.rails);
  std::erase_if(between_ranks, [&](const Finding& other) {
    return std::ranges::any_of(findings,
                               [&](const Finding& own) { return explains_finding(run.result, own, other); });
  });
  std::ranges::move(between_ranks, std::back_inserter(findings));
  add_slow_paths(run, findings);
  add_starved_rails(run.result, run.rails, findings);
  return findings;
}

}  // namespace gpulink
