#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/advise/layout.hpp"

namespace gpulink {

struct FrameworkTraits {
  std::string_view title;
  bool custom_all_reduce = false;  ///< its own kernel for small messages, which is faster than NCCL's
  /// It splits a model either by layers, in proportion to each GPU's memory, or by tensors, but not both
  /// ways.
  bool one_split_mode = false;
  std::vector<std::string> (*command)(const Layout&) = nullptr;
  std::string_view usage;    ///< sentences on what the user must still do
  std::string_view own_p2p;  ///< sentences on P2P copies that no setting of NCCL turns off
  bool trains = false;       ///< it needs several times the memory of the weights
};

/// Without a framework, what vLLM and SGLang have in common, and no command.
const FrameworkTraits& traits_of(std::optional<Framework> framework);

/// Whether the GPU is known to be of the Volta generation or older, which vLLM and SGLang refuse.
bool is_older_than_turing(const Gpu& gpu);

/// Why vLLM and SGLang would use NCCL instead of their own all-reduce. It completes "… because".
std::optional<std::string> why_no_custom_all_reduce(const Layout& layout);

}  // namespace gpulink
