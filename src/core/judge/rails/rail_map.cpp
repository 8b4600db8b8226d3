#include "core/judge/rails/rail_map.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "core/expect/hardware_rates.hpp"
#include "core/expect/network/network_expectation.hpp"
#include "core/expect/network/network_thresholds.hpp"
#include "core/expect/network/rail_thresholds.hpp"
#include "core/judge/host_state/state_facts.hpp"
#include "core/judge/rails/rail_ends.hpp"

namespace gpulink {
namespace {

bool is_bypassed(const RailEnd& end) {
  return !end.confirmed && !end.other_carriers.empty();
}

/// Whether its bandwidth says something about its own NIC.
bool shows_own_rate(const RailEnd& end) {
  return end.measured() && !is_bypassed(end);
}

bool is_in_direction(const RailEnd& end, const RailFlow& flow, bool sent) {
  return flow.purpose == RailPurpose::rail &&
         (sent ? flow.cell.flow.source : flow.cell.flow.destination).host == end.port->host;
}

Bandwidth best_first_attempt(const RailEnd& end, bool sent) {
  Bandwidth best;
  for (const RailFlow* flow : end.flows) {
    if (flow->cell.attempt == 1 && is_in_direction(end, *flow, sent)) best = std::max(best, rate_of(flow));
  }
  return best;
}

/// Retests are left out, since only suspects get them, and a flow may be faster alone.
std::optional<Bandwidth> usual_rate_among(const std::vector<const RailEnd*>& ends) {
  std::vector<Bandwidth> rates;
  for (const RailEnd* end : ends) {
    const Bandwidth rate = std::min(best_first_attempt(*end, true), best_first_attempt(*end, false));
    if (rate > Bandwidth{}) rates.push_back(rate);
  }
  if (rates.empty()) return std::nullopt;
  std::ranges::sort(rates);
  return rates[static_cast<std::size_t>(static_cast<double>(rates.size() - 1) *
                                        rail_thresholds::reference_quantile)];
}

std::vector<const RailEnd*> ends_with_own_rate(const Rail& rail) {
  std::vector<const RailEnd*> ends;
  for (const RailEnd& end : rail.ends) {
    if (shows_own_rate(end)) ends.push_back(&end);
  }
  return ends;
}

using ByPortRate = std::map<std::optional<Bandwidth>, RailExpectation>;

/// Many hosts with another port rate are a second design, and are compared with each other.
ByPortRate expected_from_hosts(const Rail& rail) {
  const std::vector<const RailEnd*> all = ends_with_own_rate(rail);
  if (all.size() < network_thresholds::least_similar_hosts) return {};
  std::map<std::optional<Bandwidth>, std::vector<const RailEnd*>> designs;
  for (const RailEnd* end : all) designs[end->port_rate].push_back(end);
  ByPortRate expected;
  for (const auto& [port_rate, ends] : designs) {
    const bool is_design = ends.size() >= network_thresholds::least_hosts_of_a_design &&
                           ends.size() * network_thresholds::slow_design_one_in > all.size();
    const Bandwidth usual = usual_rate_among(is_design ? ends : all).value_or(Bandwidth{});
    Bandwidth minimum = usual * rail_thresholds::share_of_other_hosts;
    if (rail.kind == RailKind::tcp) {
      minimum = std::min(
          minimum, std::max(hardware::tcp.at_most, usual * rail_thresholds::share_of_other_hosts_on_a_cpu));
    }
    expected[port_rate] = {RailBasis::other_hosts, usual, minimum};
  }
  return expected;
}

std::optional<Bandwidth> fastest_port_of(const Rail& rail) {
  std::optional<Bandwidth> fastest;
  for (const RailEnd& end : rail.ends) fastest = std::max(fastest, end.port_rate);
  return fastest;
}

/// The lower median of the similar rails, so that one fast network does not make all others slow. It is empty
/// unless the whole rail is under it, since the hosts are otherwise compared with each other.
std::optional<RailExpectation> expected_from_rails(const Rail& rail, const std::vector<Rail>& rails) {
  std::vector<Bandwidth> others;
  for (const Rail& other : rails) {
    if (&other != &rail && other.usual && other.run == rail.run && other.kind == rail.kind &&
        fastest_port_of(other) == fastest_port_of(rail))
      others.push_back(other.usual.value());
  }
  if (others.empty()) return std::nullopt;
  std::ranges::sort(others);
  const Bandwidth usual = others[(others.size() - 1) / 2];
  Bandwidth minimum = usual * rail_thresholds::share_of_other_rails;
  if (rail.kind == RailKind::tcp) minimum = std::min(minimum, hardware::tcp.at_most);
  const auto reaches_it = [&](const RailEnd* end) { return end->measured() >= minimum; };
  if (std::ranges::any_of(ends_with_own_rate(rail), reaches_it)) return std::nullopt;
  return RailExpectation{RailBasis::other_rails, usual, minimum};
}

std::optional<Bandwidth> limit_of_port(const Result& result, const RailPort& port) {
  const Nic* nic = nic_of(result, port);
  if (nic == nullptr) return std::nullopt;
  return rate_through(result.host(port.host), *nic, port.kind == RailKind::rdma);
}

std::optional<RailExpectation> expected_from_port(const Result& result, const Rail& rail, const RailEnd& end,
                                                  const SiteMinimums& floors) {
  const RailKind kind = end.port->kind;
  if (kind == RailKind::nvlink) {
    return RailExpectation{RailBasis::port_rate, rail_thresholds::usual_between_trays,
                           rail_thresholds::least_between_trays};
  }
  if (const auto site = site_minimum_of(result, floors, rail, end))
    return RailExpectation{RailBasis::site, *site, *site};
  const auto limit = limit_of_port(result, *end.port);
  if (!limit) return std::nullopt;
  const double share = is_side_nic(result, *end.port) ? rail_thresholds::least_share_of_side_port
                                                      : rail_thresholds::least_share_of_port;
  return RailExpectation{RailBasis::port_rate, *limit * rail_thresholds::usual_share_of_port,
                         kind == RailKind::rdma
                             ? *limit * share
                             : std::min(*limit * hardware::tcp.share, hardware::tcp.at_most)};
}

struct Shortfall {
  bool slow = false;
  bool alone = true;
  bool starved = true;
};

void add_shortfall(const RailEnd& end, bool sent, const RailExpectation& expected, Shortfall& shortfall) {
  if (rate_of(sent ? end.sent : end.received) >= expected.minimum) return;
  bool alone = false;
  bool starved_with_others = false;
  bool starved_alone = false;
  for (const RailFlow* flow : end.flows) {
    const Cell& cell = flow->cell;
    if (!is_in_direction(end, *flow, sent) || !cell.bandwidth()) continue;
    if (lacked_cpu_time(cell, expected.minimum))
      (cell.contended() ? starved_with_others : starved_alone) = true;
    if (cell.contended()) continue;
    alone = true;
    const Bandwidth clearing = std::max(expected.minimum, expected.usual * rail_thresholds::clearing_share);
    const bool may_clear = expected.basis != RailBasis::site && cell.time.min.count() > 0;
    if (may_clear && cell.flow.bytes / cell.time.min >= clearing) return;
  }
  shortfall = {true, shortfall.alone && alone,
               shortfall.starved && (alone ? starved_alone : starved_with_others)};
}

void judge_rail_end(RailEnd& end, const std::vector<RailExpectation>& expectations) {
  end.state = RailState::ok;
  for (const RailExpectation& expected : expectations) {
    Shortfall shortfall;
    for (const bool sent : {true, false}) add_shortfall(end, sent, expected, shortfall);
    if (!shortfall.slow || (shortfall.starved && end.state == RailState::slow)) continue;
    // A minimum that it misses says more than a higher one from which one fast message has cleared it.
    end.expected = expected;
    end.state = shortfall.starved ? RailState::untested : RailState::slow;
    end.starved = shortfall.starved;
    end.alone = shortfall.alone;
    end.behind_other_hosts =
        end.behind_other_hosts || (expected.basis == RailBasis::other_hosts && !end.starved);
  }
}

/// A flow's fault belongs to the end that failed with every partner, or else to both.
bool has_own_fault(const Rail& rail, const RailEnd& end) {
  return end.is_dead() || std::ranges::any_of(end.faults, [&](const RailFlow* flow) {
           return !rail.end_of(flow->cell.flow.source.host)->is_dead() &&
                  !rail.end_of(flow->cell.flow.destination.host)->is_dead();
         });
}

/// Only a few ends of a rail that is slow everywhere are retested, and their result holds for the others.
void extend_retests(Rail& rail) {
  const auto is_proven = [](const RailEnd& end) {
    return end.state == RailState::slow && end.alone && !end.behind_other_hosts;
  };
  if (std::ranges::count(rail.ends, RailState::ok, &RailEnd::state) > 0 ||
      std::cmp_less(std::ranges::count_if(rail.ends, is_proven), rail_thresholds::retests_of_a_whole_rail))
    return;
  for (RailEnd& end : rail.ends) {
    if (!end.alone && std::exchange(end.starved, false)) end.state = RailState::slow;
  }
}

void judge_rail(const Result& result, const SiteMinimums& floors, const std::vector<Rail>& all, Rail& rail) {
  const ByPortRate from_hosts = expected_from_hosts(rail);
  const auto from_rails = expected_from_rails(rail, all);
  for (RailEnd& end : rail.ends) {
    std::vector<RailExpectation> expectations;
    if (const auto from_port = expected_from_port(result, rail, end, floors))
      expectations.push_back(*from_port);
    if (from_hosts.contains(end.port_rate)) expectations.push_back(from_hosts.at(end.port_rate));
    if (from_rails && !is_side_nic(result, *end.port)) expectations.push_back(*from_rails);
    std::ranges::sort(expectations, {}, &RailExpectation::minimum);
    if (!expectations.empty()) end.expected = expectations.back();
    if (shows_own_rate(end)) judge_rail_end(end, expectations);
    if (is_bypassed(end)) end.state = RailState::bypassed;
    if (has_own_fault(rail, end)) end.state = RailState::failed;
  }
  extend_retests(rail);
}

}  // namespace

std::optional<Bandwidth> RailEnd::measured() const {
  if (sent == nullptr || received == nullptr) return std::nullopt;
  return std::min(rate_of(sent), rate_of(received));
}

const RailEnd* Rail::end_of(HostIndex host) const {
  const auto found = std::ranges::find(ends, host, [](const RailEnd& end) { return end.port->host; });
  return found == ends.end() ? nullptr : &*found;
}

bool Rail::is_everywhere(RailState state) const {
  const auto having = std::ranges::count(ends, state, &RailEnd::state);
  return having > std::ranges::count_if(ends, &RailEnd::starved) &&
         having + std::ranges::count(ends, RailState::untested, &RailEnd::state) == std::ssize(ends);
}

bool lacked_cpu_time(const Cell& cell, Bandwidth minimum) {
  const auto waits = cell.cpu_waits.get();
  const Seconds best = cell.time.min;
  if (!waits || best <= Seconds{}) return false;
  const auto loss_by = [&](const CpuWait& wait) {
    return std::min(best * wait.share, Seconds{wait.pause_s} * rail_thresholds::pauses_of_best_message);
  };
  const Seconds loss = std::max(loss_by(waits->sender), loss_by(waits->receiver));
  return loss > best * rail_thresholds::least_starved_share && best - loss <= cell.flow.bytes / minimum;
}

std::optional<Bandwidth> usual_rate_of_port(const Result& result, const RailPort& port) {
  const auto limit = limit_of_port(result, port);
  return limit ? std::optional(*limit * rail_thresholds::usual_share_of_port) : std::nullopt;
}

std::optional<Bandwidth> site_minimum_of(const Result& result, const SiteMinimums& floors, const Rail& rail,
                                         const RailEnd& end) {
  if (!floors.between_hosts || is_side_nic(result, *end.port)) return std::nullopt;
  const Host& host = result.host(end.port->host);
  if (const Nic* own = nic_of(result, *end.port); own && own->rdma && is_beside_a_gpu(host, *own))
    return floors.between_hosts;
  const auto could_reach_it = [&](const Nic& nic) { return nic.port_rate >= floors.between_hosts; };
  const bool slower_by_design = end.port_rate && end.port_rate < floors.between_hosts &&
                                fastest_port_of(rail) < floors.between_hosts &&
                                std::ranges::any_of(host.nics, could_reach_it);
  return slower_by_design ? std::nullopt : floors.between_hosts;
}

std::vector<Rail> rails_of(const Result& result, const SiteMinimums& floors) {
  std::vector<Rail> rails = gather_rails(result);
  for (Rail& rail : rails) rail.usual = usual_rate_among(ends_with_own_rate(rail));
  for (Rail& rail : rails) judge_rail(result, floors, rails, rail);
  return rails;
}

}  // namespace gpulink
