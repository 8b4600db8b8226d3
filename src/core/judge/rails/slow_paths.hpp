#pragma once

#include <vector>

#include "core/judge/rails/rail_map.hpp"

namespace gpulink {

/// A flow between two healthy NICs that is much slower than they are with other partners. The fault or the
/// limit is then in the fabric between them.
struct SlowPath {
  const Rail* rail = nullptr;
  const RailFlow* flow = nullptr;
  Bandwidth usual;              ///< what both NICs reach with other partners
  bool only_this_rail = false;  ///< another rail is much faster between the same hosts
  bool under_site_minimum = false;
};

/// The slowest such flow of each rail. One that was measured alone comes before any that was not.
std::vector<SlowPath> slow_paths_of(const Result& result, const SiteMinimums& floors,
                                    const std::vector<Rail>& rails);

}  // namespace gpulink
