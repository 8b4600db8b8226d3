#pragma once

// The thresholds for testing and judging each rail. tests/unit/rails_test.cpp tries them.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/model/rail.hpp"

namespace gpulink::rail_thresholds {

/// NCCL moves 48 GB/s through a 400 Gb/s port [NVIDIA/nccl-tests issue tracker, report 212].
constexpr double usual_share_of_port = 0.96;
/// A port at half its rate must show. One pair of GPUs reaches 82% already with messages of 32 MiB
/// [NVIDIA/nccl-tests issue tracker, report 232].
constexpr double least_share_of_port = 0.6;
/// An estimate for a NIC that is far from every GPU, whose data is staged through host memory.
constexpr double least_share_of_side_port = 0.15;
/// p2pBandwidthLatencyTest on a GB200 [stas00/ml-engineering, network/README.md].
constexpr Bandwidth usual_between_trays{747};
/// An estimate, because no measurement of one NCCL transfer between trays was found. No NIC is faster.
constexpr Bandwidth least_between_trays{100};

/// The same NIC of another host is the same hardware in the same place, so two thirds must show.
constexpr double share_of_other_hosts = 0.8;
/// The hosts are compared with this quantile of them, so that a fault of most hosts still shows.
constexpr double reference_quantile = 0.75;
/// Two rails with the same port rate may still sit at different distances from their GPUs.
constexpr double share_of_other_rails = 0.75;
/// Where a CPU core limits a TCP flow, healthy hosts differ more.
constexpr double share_of_other_hosts_on_a_cpu = 0.5;
/// A fault limits every message, so one message at this share of the usual bandwidth clears a NIC.
constexpr double clearing_share = 0.9;

/// Where ranks are kept off their CPUs, the fastest of several messages may still have lost this many pauses:
/// one to start it, and one to notice its end.
constexpr double pauses_of_best_message = 2;
/// A smaller loss, as a share of the message's time, excuses nothing: ranks that share a CPU always have it.
constexpr double least_starved_share = 0.1;

/// A retest of a slow rail takes larger messages, up to this size and time, in which a pause weighs less.
constexpr Bytes largest_enlarged_retest = mebibytes(8);
constexpr Seconds retest_message_time{0.2};
/// Each retest takes about a second with its connection.
constexpr std::size_t most_retests = 32;
/// This many ends show whether a rail that is slow on every host is slow alone too.
constexpr std::size_t retests_of_a_whole_rail = 2;

/// A message lasts at least this long at the port's rate, which gives 128 MiB at 400 Gb/s. There 4 MiB reach
/// only 27 GB/s [NVIDIA/nccl-tests issue tracker, report 232].
constexpr Seconds message_time{2e-3};
/// It lasts at most this long at the rate of the trial, so that a very slow rail does not take minutes.
constexpr Seconds longest_message_time{0.1};
/// Where no port rate is known, it lasts about this long at the rate of the trial.
constexpr Seconds unrated_message_time{0.02};
constexpr Bytes largest_message = gibibytes(1);

/// The growth of a port's counter, during one run, from which it is a warning and a failure.
struct CounterLimit {
  PortCounter counter;
  const char* noun;
  std::uint64_t warn;
  std::optional<std::uint64_t> fail;
  std::optional<std::uint64_t> full;  ///< where InfiniBand's counter stops
  bool partner_can_cause = false;     ///< a healthy NIC counts these when the other end does not answer
};

/// Any loss of the link is a fault, and 5 and 100 symbol errors are suspect and severe [nccl-doctor]. Any
/// recovery makes the hardware suspect [NVIDIA/nccl, networking_troubleshooting.rst]. The limits on retries
/// are estimates: a lossy RoCE fabric has a few whenever it is congested. The counters' widths are those of
/// Linux's drivers/infiniband/core/sysfs.c.
inline constexpr std::array counter_limits{
    CounterLimit{PortCounter::link_downed, "link flap", 1, 1, 0xff},
    CounterLimit{PortCounter::link_recoveries, "link retraining", 1, std::nullopt, 0xff},
    CounterLimit{PortCounter::symbol_errors, "symbol error", 5, 100, 0xffff},
    CounterLimit{PortCounter::receive_errors, "damaged packet", 5, 100, 0xffff},
    CounterLimit{PortCounter::sequence_errors, "lost packet", 1000, std::nullopt, std::nullopt, true},
    CounterLimit{PortCounter::ack_timeouts, "acknowledgement timeout", 10, std::nullopt, std::nullopt, true},
};

}  // namespace gpulink::rail_thresholds
