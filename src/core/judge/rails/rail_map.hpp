#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/expect/site_minimums.hpp"
#include "core/model/result.hpp"

namespace gpulink {

enum class RailState : std::uint8_t {
  ok,
  slow,
  failed,    ///< data arrived wrong, or none arrived
  bypassed,  ///< the counters show that another NIC carried its data
  untested,
};
constexpr auto names_of(RailState /*tag*/) {
  return std::array{"ok", "slow", "failed", "bypassed", "untested"};
}

/// What an expected bandwidth comes from.
enum class RailBasis : std::uint8_t { port_rate, site, other_hosts, other_rails };
constexpr auto names_of(RailBasis /*tag*/) {
  return std::array{"port-rate", "site", "other-hosts", "other-rails"};
}

struct RailExpectation {
  RailBasis basis = RailBasis::other_hosts;
  Bandwidth usual;
  Bandwidth minimum;
};

/// One host's NIC on one rail. A fault limits every flow, so each direction has its best flow with any
/// partner.
struct RailEnd {
  const RailPort* port = nullptr;
  RailState state = RailState::untested;
  const RailFlow* sent = nullptr;
  const RailFlow* received = nullptr;
  std::optional<Bandwidth> port_rate;
  std::optional<RailExpectation> expected;  ///< the one with the highest minimum
  bool alone = false;                       ///< each slow direction was measured alone
  bool confirmed = false;                   ///< its own counters grew by what it sent
  bool behind_other_hosts = false;
  bool starved = false;  ///< it is untested, because a rank got too little CPU time
  std::vector<std::string> other_carriers;
  std::vector<const RailFlow*> flows;   ///< all that it sent or received
  std::vector<const RailFlow*> faults;  ///< of the flows that it sent or received

  /// The slower of its two directions.
  std::optional<Bandwidth> measured() const;
  /// Whether it failed with every partner in one direction, so that the fault is its own.
  bool is_dead() const { return !faults.empty() && (sent == nullptr || received == nullptr); }
};

struct Rail {
  std::string name;
  RailKind kind = RailKind::tcp;
  RunIndex run;
  std::vector<RailEnd> ends;       ///< by host name. A host without this NIC has none.
  std::optional<Bandwidth> usual;  ///< what its healthy hosts reach

  const RailEnd* end_of(HostIndex host) const;
  /// Whether every end that was tested has this state.
  bool is_everywhere(RailState state) const;
};

/// Each rail of each run, with each host's measured and expected bandwidth. It points into the result.
std::vector<Rail> rails_of(const Result& result, const SiteMinimums& floors);

/// What a healthy NIC should reach at its port's rate, or at that of a narrower PCIe link.
std::optional<Bandwidth> usual_rate_of_port(const Result& result, const RailPort& port);

/// The site's minimum between hosts. It is not meant for a NIC for storage or management.
std::optional<Bandwidth> site_minimum_of(const Result& result, const SiteMinimums& floors, const Rail& rail,
                                         const RailEnd& end);

/// Whether its fastest message could have reached the minimum, had its ranks not been kept off their CPUs.
bool lacked_cpu_time(const Cell& cell, Bandwidth minimum);

}  // namespace gpulink
