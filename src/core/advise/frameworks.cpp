#include "core/advise/frameworks.hpp"

#include <algorithm>
#include <array>

#include "core/expect/expectation.hpp"
#include "core/expect/gpu_models.hpp"
#include "core/expect/layout_rules.hpp"

namespace gpulink {
namespace {

using CommandWords = std::vector<std::string>;

/// The custom all-reduce uses P2P whatever NCCL is told.
bool must_disable_custom_all_reduce(const Layout& layout) {
  return layout.p2p_limit && layout.tensor_parallel() > 1 &&
         std::ranges::any_of(layout.stages,
                             [](const TensorGroup& stage) { return stage.peer_access == false; });
}

CommandWords vllm_command(const Layout& layout) {
  CommandWords words{"vllm",
                     "serve",
                     "MODEL",
                     "--tensor-parallel-size",
                     std::to_string(layout.tensor_parallel()),
                     "--pipeline-parallel-size",
                     std::to_string(layout.pipeline_parallel())};
  if (must_disable_custom_all_reduce(layout)) words.emplace_back("--disable-custom-all-reduce");
  return words;
}

CommandWords sglang_command(const Layout& layout) {
  CommandWords words{"python3",
                     "-m",
                     "sglang.launch_server",
                     "--model-path",
                     "MODEL",
                     "--tp-size",
                     std::to_string(layout.tensor_parallel())};
  // Older versions do not know this flag.
  if (layout.pipeline_parallel() > 1)
    words.insert(words.end(), {"--pp-size", std::to_string(layout.pipeline_parallel())});
  if (must_disable_custom_all_reduce(layout)) {
    words.emplace_back("--disable-custom-all-reduce");
  } else if (layout.tensor_parallel() > 1 && layout.weakest().peer_access != true) {
    // Without it, SGLang assumes P2P and stops with "peer access is not supported".
    words.emplace_back("--enable-p2p-check");
  }
  return words;
}

CommandWords llama_cpp_command(const Layout& layout) {
  return {"llama-server",
          "--model",
          "MODEL",
          "--n-gpu-layers",
          "999",
          "--split-mode",
          layout.tensor_parallel() > 1 ? "tensor" : "layer"};
}

/// Every version of torchrun takes the spelling with underscores.
CommandWords torchrun_command(const Layout& layout) {
  return {"torchrun", "--standalone", "--nproc_per_node", std::to_string(layout.order().size()), "SCRIPT"};
}

/// In the order of Framework. docs/advice.md lists the source of each flag and rule.
constexpr auto framework_table = std::to_array<FrameworkTraits>({
    {"vLLM", true, false, vllm_command, "Replace MODEL with the model's name or folder."},
    {"SGLang", true, false, sglang_command, "Replace MODEL with the model's name or folder."},
    {"llama.cpp", false, true, llama_cpp_command,
     "Replace MODEL with the GGUF file. llama.cpp splits a model by layers (PP) or by tensors (TP), but not "
     "both "
     "ways. Its split by tensors is experimental, and not all models have it.",
     "That variable does not control llama.cpp's own copies. Build it with -DGGML_CUDA_NO_PEER_COPY=ON, and "
     "leave GGML_CUDA_P2P unset."},
    {"torchrun", false, false, torchrun_command,
     "Replace SCRIPT with your program. torchrun only starts the ranks, so the program must form the groups, "
     "as "
     "init_device_mesh(\"cuda\", (PP, TP)) does. Training needs several times the memory of the weights.",
     "", true},
});
static_assert(framework_table.size() == names_of(Framework{}).size());

constexpr FrameworkTraits any_server{
    "vLLM or SGLang", true, false, nullptr,
    "For a whole command line, add --for vllm, sglang, llama.cpp or torchrun."};

}  // namespace

const FrameworkTraits& traits_of(std::optional<Framework> framework) {
  return framework ? framework_table.at(static_cast<std::size_t>(*framework)) : any_server;
}

bool is_older_than_turing(const Gpu& gpu) {
  // Parts of the names of Kepler, Maxwell, Pascal and Volta products. NVIDIA makes no more of them.
  constexpr std::array families{"Tesla K",  "Tesla M",   "Tesla P", "Quadro K", "Quadro M",
                                "Quadro P", "P100",      "V100",    "GTX 7",    "GTX 9",
                                "GTX 10",   "GTX TITAN", "TITAN X", "TITAN V"};
  const GpuModel* model = model_of(gpu);
  const std::string product = model != nullptr ? std::string(model->name) : gpu.name.value_or("");
  return std::ranges::any_of(families,
                             [&](const char* family) { return product.find(family) != std::string::npos; });
}

std::optional<std::string> why_no_custom_all_reduce(const Layout& layout) {
  const std::size_t size = layout.tensor_parallel();
  if (size == 1) return std::nullopt;
  if (std::ranges::count(layout_rules::custom_all_reduce_sizes, size) == 0)
    return "that needs 2, 4, 6 or 8 GPUs";
  for (const TensorGroup& stage : layout.stages) {
    if (size > 2 && stage.links != GroupLinks::nvlink)
      return "more than 2 GPUs need NVLink in every pair for that";
    if (stage.peer_access == false) return "that needs P2P";
  }
  return std::nullopt;
}

}  // namespace gpulink
