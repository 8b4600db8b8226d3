#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/cell.hpp"

namespace gpulink {

// A rail is one NIC of each host, such as every host's mlx5_3. These are the records of testing each rail.

/// `nvlink` is no NIC: it is one GPU's NVLinks to the other trays of its rack.
enum class RailKind : std::uint8_t { rdma, tcp, nvlink };
constexpr auto names_of(RailKind /*tag*/) {
  return std::array{"rdma", "tcp", "nvlink"};
}

/// One host's end of a rail.
struct RailPort {
  std::string rail;  ///< the name that most hosts give this NIC
  HostIndex host;
  std::string nic;
  RailKind kind = RailKind::tcp;
  std::string left_out;          ///< why it could not be tested; completes "…, because "
  bool missing = false;          ///< it is left out because the host lacks an interface that most others have
  bool failed_to_start = false;  ///< it is left out because its process failed or hung
  RunIndex run;

  bool operator==(const RailPort&) const = default;
};

/// Only `rail` flows have their hosts to themselves, so only they show what one NIC can do.
enum class RailPurpose : std::uint8_t { rail, uplink, burn_in };
constexpr auto names_of(RailPurpose /*tag*/) {
  return std::array{"rail", "uplink", "burn-in"};
}

/// One measurement between two ports of a rail. A cell in the mode `one_to_one` ran alone.
struct RailFlow {
  std::string rail;
  Cell cell;
  RailPurpose purpose = RailPurpose::rail;
  /// The sender's NICs whose counters grew by about what was sent. It is empty when none did, or none was
  /// read.
  std::vector<std::string> carriers;

  bool operator==(const RailFlow&) const = default;
};

enum class PortCounter : std::uint8_t {
  link_downed,
  link_recoveries,
  symbol_errors,
  receive_errors,
  sequence_errors,
  ack_timeouts,
};
constexpr auto names_of(PortCounter /*tag*/) {
  return std::array{"link-downed",    "link-recoveries", "symbol-errors",
                    "receive-errors", "sequence-errors", "ack-timeouts"};
}

/// How one counter of a NIC, summed over its ports, changed while the rails were tested.
struct PortCount {
  HostIndex host;
  std::string nic;
  PortCounter counter = PortCounter::link_downed;
  std::uint64_t before = 0;
  std::uint64_t after = 0;

  /// A counter that went back was reset.
  std::uint64_t growth() const { return after > before ? after - before : 0; }
  bool operator==(const PortCount&) const = default;
};

/// A part of what the rail tests found. A result holds the sum of such parts.
struct RailRecords {
  std::vector<RailPort> ports;
  std::vector<RailFlow> flows;
  std::vector<PortCount> counts;

  void append(const RailRecords& more) {
    ports.insert(ports.end(), more.ports.begin(), more.ports.end());
    flows.insert(flows.end(), more.flows.begin(), more.flows.end());
    counts.insert(counts.end(), more.counts.begin(), more.counts.end());
  }
  bool operator==(const RailRecords&) const = default;
};

}  // namespace gpulink
