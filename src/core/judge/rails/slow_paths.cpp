#include "core/judge/rails/slow_paths.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/expect/hardware_rates.hpp"
#include "core/expect/network/uplink_thresholds.hpp"
#include "core/judge/rails/rail_ends.hpp"
#include "core/judge/rails/rail_findings.hpp"

namespace gpulink {
namespace {

/// The flow in one direction between two hosts, and its retest if it has one.
const RailFlow* latest_flow(const RailEnd& sender, HostIndex receiver) {
  const RailFlow* latest = nullptr;
  for (const RailFlow* flow : sender.flows) {
    if (flow->purpose == RailPurpose::rail && flow->cell.flow.destination.host == receiver) latest = flow;
  }
  return latest;
}

bool is_faster_on_another_rail(const Rail& own, const RailFlow& slow, const std::vector<Rail>& rails) {
  return std::ranges::any_of(rails, [&](const Rail& rail) {
    if (&rail == &own || rail.run != own.run || rail.kind != own.kind) return false;
    const RailEnd* sender = rail.end_of(slow.cell.flow.source.host);
    if (sender == nullptr) return false;
    const Bandwidth rate = rate_of(latest_flow(*sender, slow.cell.flow.destination.host));
    return rate > rate_of(&slow) * uplink_thresholds::notable_tier_factor &&
           rate * uplink_thresholds::notable_tier_factor > rate_of(sender->sent);
  });
}

std::optional<SlowPath> as_slow_path(const Result& result, const SiteMinimums& floors, const Rail& rail,
                                     const RailEnd& sender, const RailFlow& flow) {
  const Cell& cell = flow.cell;
  const HostIndex to = cell.flow.destination.host;
  if (to == sender.port->host || latest_flow(sender, to) != &flow || !cell.bandwidth()) return std::nullopt;
  const Bandwidth site = site_minimum_of(result, floors, rail, sender).value_or(Bandwidth{});
  const auto minimum_for = [&](Bandwidth usual) {
    const Bandwidth minimum = usual * (1 / uplink_thresholds::notable_tier_factor);
    return std::max(site, rail.kind == RailKind::tcp ? std::min(minimum, hardware::tcp.at_most) : minimum);
  };
  // A fault limits every message, so the fastest one counts.
  const Bandwidth best = cell.flow.bytes / cell.time.min;
  if (best >= minimum_for(rate_of(sender.sent))) return std::nullopt;
  const RailEnd& receiver = *rail.end_of(to);
  const Bandwidth usual = std::min(rate_of(sender.sent), rate_of(receiver.received));
  if (receiver.state != RailState::ok || best >= minimum_for(usual) ||
      lacked_cpu_time(cell, minimum_for(usual)))
    return std::nullopt;
  return SlowPath{.rail = &rail, .flow = &flow, .usual = usual, .under_site_minimum = best < site};
}

Finding slow_path_finding(const Result& result, const SlowPath& path) {
  const Flow& flow = path.flow->cell.flow;
  const RailEnds ends{path.rail->end_of(flow.source.host), path.rail->end_of(flow.destination.host)};
  const bool fault = path.only_this_rail || path.under_site_minimum;
  // Never a failure, since draining the two healthy hosts would fix nothing.
  Finding finding = blaming(Code::slow_pair, fault ? Severity::warn : Severity::info, ends);
  finding.message = fmt::format(
      "The network from {} to {} is slow on the rail {}: {} GB/s, while their NICs reach {} GB/s with other "
      "hosts.",
      result.host(flow.source.host).name, result.host(flow.destination.host).name, path.rail->name,
      number_text(rate_of(path.flow).gb_per_s), number_text(path.usual.gb_per_s));
  finding.evidence =
      fmt::format("It was measured alone{}{}. Other pairs of hosts may be as slow.",
                  path.only_this_rail ? ", and another rail is fast between the same hosts" : "",
                  path.under_site_minimum ? ", and it is under the site's minimum" : "");
  finding.cost = "A job that spans these hosts waits for this path.";
  finding.fix = fmt::format(
      "{} the switches between them (`ibtracert`, `traceroute`). With a map of the racks, --racks tests each "
      "uplink.",
      fault ? "Check" : "Unless the uplinks are that slow by design, check");
  return finding;
}

}  // namespace

std::vector<SlowPath> slow_paths_of(const Result& result, const SiteMinimums& floors,
                                    const std::vector<Rail>& rails) {
  std::vector<SlowPath> slowest;
  for (const Rail& rail : rails) {
    if (rail.kind == RailKind::nvlink) continue;
    std::vector<SlowPath> paths;
    for (const RailEnd& sender : rail.ends) {
      if (sender.state != RailState::ok) continue;
      for (const RailFlow* flow : sender.flows) {
        auto path = as_slow_path(result, floors, rail, sender, *flow);
        if (!path) continue;
        path->only_this_rail =
            !is_side_nic(result, *sender.port) && is_faster_on_another_rail(rail, *flow, rails);
        // The test of the uplinks judges what all rails have in common.
        if (path->only_this_rail || !result.racks) paths.push_back(*path);
      }
    }
    if (paths.empty()) continue;
    slowest.push_back(std::ranges::min(paths, {}, [](const SlowPath& path) {
      return std::pair(path.flow->cell.contended(), rate_of(path.flow));
    }));
  }
  return slowest;
}

void add_slow_paths(const RunEvidence& run, std::vector<Finding>& findings) {
  bool shared_limit_named = std::ranges::count(findings, Code::slow_network, &Finding::code) > 0;
  std::vector<SlowPath> paths = slow_paths_of(run.result, run.site.floors, run.rails);
  std::ranges::stable_sort(paths, std::greater{}, &SlowPath::under_site_minimum);
  for (const SlowPath& path : paths) {
    const Flow& flow = path.flow->cell.flow;
    const auto names_the_pair = [&](const Finding& other) {
      return other.code == Code::slow_pair && std::ranges::count(other.hosts, flow.source.host) > 0 &&
             std::ranges::count(other.hosts, flow.destination.host) > 0;
    };
    if (path.flow->cell.contended()) continue;
    if (!path.only_this_rail &&
        (std::ranges::any_of(findings, names_the_pair) || std::exchange(shared_limit_named, true)))
      continue;
    findings.push_back(slow_path_finding(run.result, path));
  }
}

}  // namespace gpulink
