#pragma once

#include <string>
#include <vector>

#include "core/judge/coverage.hpp"
#include "core/judge/rails/rail_map.hpp"
#include "core/judge/rules.hpp"

namespace gpulink {

/// The findings about slow NICs and rails, and those of the flows between ranks that they do not explain.
std::vector<Finding> with_slow_rails(const RunEvidence& run, std::vector<Finding> between_ranks);

/// Adds the slow paths between healthy NICs that a retest confirmed, and that no finding names yet.
void add_slow_paths(const RunEvidence& run, std::vector<Finding>& findings);

/// The NICs that were to be tested, but carried nothing, or not in the way that jobs use them.
std::vector<Omission> rail_omissions(const Result& result, const std::vector<Rail>& rails);

// The words and parts that the rules about rails share.

using RailEnds = std::vector<const RailEnd*>;

/// A finding that blames these NICs and their hosts.
Finding blaming(Code code, Severity severity, const RailEnds& ends);
/// "NIC mlx5_3 of node2", "NICs eth0 and eth1 of node2", "NIC eth1 of every host".
std::string nics_in_words(const Result& result, const RailEnds& ends);
/// Whether nics_in_words gives a plural.
bool names_several(const RailEnds& ends);

}  // namespace gpulink
