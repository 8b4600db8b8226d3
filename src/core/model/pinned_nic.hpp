#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpulink {

/// "mlx5_0" for the port "mlx5_0:1", and "eth0" for the alias "eth0:1".
inline std::string device_of_nic(std::string_view nic) {
  return std::string(nic.substr(0, nic.find(':')));
}

/// The value of --nic if it names one NIC, and not a list or all of them. Only then does it pin the flows
/// between ranks.
inline std::optional<std::string> pinned_nic(const std::optional<std::string>& flag) {
  if (!flag || *flag == "all" || flag->find(',') != std::string::npos) return std::nullopt;
  return flag;
}

}  // namespace gpulink
