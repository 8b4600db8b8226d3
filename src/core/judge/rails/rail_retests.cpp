#include "core/judge/rails/rail_retests.hpp"

#include <algorithm>
#include <map>

#include "core/expect/network/rail_thresholds.hpp"
#include "core/judge/rails/rail_ends.hpp"
#include "core/judge/rails/slow_paths.hpp"

namespace gpulink {
namespace {

/// An end that lacked CPU time only while others were sending may well have enough alone.
bool is_rail_suspect(const RailEnd& end) {
  return end.state == RailState::slow || (end.starved && !end.alone);
}

bool is_healthy_end(const RailEnd& end) {
  return end.state == RailState::ok;
}

/// The nearest by name, which is the likeliest to share a switch.
const RailEnd* nearest_end_that(bool (*fits)(const RailEnd&), const Rail& rail, std::size_t position) {
  for (std::size_t step = 1; step < rail.ends.size(); ++step) {
    // An end before the first wraps round to a position past the last.
    for (const std::size_t other : {position + step, position - step}) {
      if (other < rail.ends.size() && fits(rail.ends[other])) return &rail.ends[other];
    }
  }
  return nullptr;
}

bool has_tried(const RailEnd& end, HostIndex from, HostIndex to, bool only_alone) {
  return std::ranges::any_of(end.flows, [&](const RailFlow* flow) {
    const Cell& cell = flow->cell;
    return flow->purpose == RailPurpose::rail && cell.flow.source.host == from &&
           cell.flow.destination.host == to && (!only_alone || !cell.contended() || !cell.is_measured());
  });
}

/// A healthy partner shows whether the end itself is at fault. Another slow one shows whether the two are
/// only a rack of their own.
std::vector<RailRetest> retests_of_end(const Rail& rail, std::size_t position) {
  const RailEnd& end = rail.ends[position];
  const HostIndex own = end.port->host;
  const RailEnd* healthy = nearest_end_that(is_healthy_end, rail, position);
  const bool slow = is_rail_suspect(end);
  std::vector<RailRetest> retests;
  for (const RailEnd* partner :
       {healthy, slow ? nearest_end_that(is_rail_suspect, rail, position) : nullptr}) {
    if (partner == nullptr) continue;
    const HostIndex other = partner->port->host;
    const bool only_alone = slow && (partner == healthy || healthy == nullptr);
    const Bandwidth minimum = end.expected.value_or(RailExpectation{}).minimum;
    if (rate_of(end.sent) <= minimum && !has_tried(end, own, other, only_alone))
      retests.push_back({rail.name, own, other});
    if (rate_of(end.received) <= minimum && !has_tried(end, other, own, only_alone))
      retests.push_back({rail.name, other, own});
  }
  return retests;
}

/// An end whose partners were all dead may be healthy.
bool had_only_dead_partners(const Rail& rail, const RailEnd& end) {
  return end.is_dead() && std::ranges::all_of(end.faults, [&](const RailFlow* flow) {
           return rail.end_of(flow->cell.flow.source.host)->is_dead() &&
                  rail.end_of(flow->cell.flow.destination.host)->is_dead();
         });
}

}  // namespace

std::vector<RailRetest> rail_retests(const Result& result, const SiteMinimums& floors) {
  // Every host's first suspect comes before any host's second.
  std::multimap<int, RailRetest> by_urgency;
  std::map<HostIndex, int> suspects_of_host;
  const std::vector<Rail> rails = rails_of(result, floors);
  for (const Rail& rail : rails) {
    const bool everywhere = std::ranges::none_of(rail.ends, is_healthy_end);
    std::size_t suspects = 0;
    for (std::size_t i = 0; i < rail.ends.size(); ++i) {
      const RailEnd& end = rail.ends[i];
      const bool stands_for_rail = !everywhere || suspects < rail_thresholds::retests_of_a_whole_rail;
      suspects += is_rail_suspect(end) ? 1U : 0U;
      const bool stands_out =
          end.measured() < rail.usual.value_or(Bandwidth{}) * rail_thresholds::share_of_other_hosts;
      const bool slow = is_rail_suspect(end) && (stands_for_rail || stands_out);
      if (!slow && !had_only_dead_partners(rail, end)) continue;
      const int urgency = suspects_of_host[end.port->host]++;
      for (RailRetest& retest : retests_of_end(rail, i)) by_urgency.emplace(urgency, std::move(retest));
    }
  }
  for (const SlowPath& path : slow_paths_of(result, floors, rails)) {
    const Cell& cell = path.flow->cell;
    if (cell.contended())
      by_urgency.emplace(0, RailRetest{path.rail->name, cell.flow.source.host, cell.flow.destination.host});
  }
  std::vector<RailRetest> retests;
  for (auto& [urgency, retest] : by_urgency) {
    if (retests.size() < rail_thresholds::most_retests && std::ranges::count(retests, retest) == 0)
      retests.push_back(std::move(retest));
  }
  return retests;
}

}  // namespace gpulink
