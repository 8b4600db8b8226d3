#include "live/os/hardware/nics.hpp"

#include <fmt/ranges.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <map>
#include <memory>
#include <ranges>
#include <span>
#include <sstream>

#include "core/base/error.hpp"
#include "core/model/pinned_nic.hpp"
#include "live/os/hardware/system_files.hpp"

namespace gpulink {
namespace {

std::filesystem::path rdma_devices() {
  return system_root() / "sys/class/infiniband";
}

struct CounterFile {
  PortCounter counter;
  const char* file;
};

/// Under a port's folder [Linux, Documentation/ABI/stable/sysfs-class-infiniband].
constexpr std::array rdma_counter_files{
    CounterFile{PortCounter::link_downed, "counters/link_downed"},
    CounterFile{PortCounter::link_recoveries, "counters/link_error_recovery"},
    CounterFile{PortCounter::symbol_errors, "counters/symbol_error"},
    CounterFile{PortCounter::receive_errors, "counters/port_rcv_errors"},
    CounterFile{PortCounter::sequence_errors, "hw_counters/packet_seq_err"},
    CounterFile{PortCounter::ack_timeouts, "hw_counters/local_ack_timeout_err"},
};
constexpr std::array interface_counter_files{
    CounterFile{PortCounter::link_downed, "carrier_down_count"},
    CounterFile{PortCounter::receive_errors, "statistics/rx_crc_errors"},
};

void add_port_counts(const std::string& nic, const std::vector<std::filesystem::path>& folders,
                     std::span<const CounterFile> files, std::vector<PortCount>& counts) {
  for (const CounterFile& one : files) {
    PortCount count{.nic = nic, .counter = one.counter};
    bool readable = false;
    for (const auto& folder : folders) {
      const auto value = read_number(folder / one.file);
      readable = readable || value.has_value();
      count.after += static_cast<std::uint64_t>(std::max(value.value_or(0), 0.0));
    }
    if (readable) counts.push_back(std::move(count));
  }
}

/// A RoCE port counts its flaps and damaged frames on its Ethernet interface, and may count them twice.
void add_rdma_counts(const std::filesystem::path& device, std::vector<PortCount>& counts) {
  std::vector<PortCount> own;
  add_port_counts(device.filename(), list_folder(device / "ports"), rdma_counter_files, own);
  if (read_value(device / "ports/1/link_layer") == "Ethernet")
    add_port_counts(device.filename(), list_folder(device / "device/net"), interface_counter_files, own);
  std::map<PortCounter, std::uint64_t> highest;
  for (const PortCount& count : own) highest[count.counter] = std::max(highest[count.counter], count.after);
  for (const auto& [counter, value] : highest)
    counts.push_back({.nic = device.filename(), .counter = counter, .after = value});
}

/// Empty unless it is an IPv4 address, or an IPv6 address that is not link-local.
std::span<const unsigned char> address_bytes(const sockaddr* address) {
  if (address != nullptr && address->sa_family == AF_INET) {
    const in_addr& bytes = reinterpret_cast<const sockaddr_in*>(address)->sin_addr;
    return {reinterpret_cast<const unsigned char*>(&bytes), sizeof bytes};
  }
  if (address == nullptr || address->sa_family != AF_INET6) return {};
  const auto* six = reinterpret_cast<const sockaddr_in6*>(address);
  if (six->sin6_scope_id != 0) return {};
  return {reinterpret_cast<const unsigned char*>(&six->sin6_addr), sizeof six->sin6_addr};
}

}  // namespace

std::vector<PortCount> read_port_counts() {
  std::vector<PortCount> counts;
  for (const auto& device : list_folder(rdma_devices())) add_rdma_counts(device, counts);
  for (const auto& interface : list_folder(system_root() / "sys/class/net"))
    add_port_counts(interface.filename(), {interface}, interface_counter_files, counts);
  return counts;
}

std::vector<InterfaceAddress> read_interface_addresses() {
  std::vector<InterfaceAddress> addresses = read_all_interface_addresses();
  std::erase_if(addresses, [](const InterfaceAddress& own) { return !own.rdma_device.empty(); });
  return addresses;
}

std::vector<InterfaceAddress> read_all_interface_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list(first, freeifaddrs);
  std::vector<InterfaceAddress> addresses;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const auto address = address_bytes(entry->ifa_addr);
    const auto mask = address_bytes(entry->ifa_netmask);
    const bool usable = (entry->ifa_flags & IFF_RUNNING) != 0 && (entry->ifa_flags & IFF_LOOPBACK) == 0;
    if (!usable || address.empty() || mask.size() != address.size()) continue;
    // A second address may be labelled "eth0:1".
    const std::string name = device_of_nic(entry->ifa_name);
    const auto devices = list_folder(system_root() / "sys/class/net" / name / "device/infiniband");
    std::vector<int> subnet(address.size());
    for (std::size_t i = 0; i < address.size(); ++i) subnet[i] = address[i] & mask[i];
    addresses.push_back({name, fmt::format("{}", fmt::join(address, ".")),
                         fmt::format("{}/{}", fmt::join(subnet, "."), fmt::join(mask, ".")),
                         devices.empty() ? "" : devices.front().filename().string()});
  }
  return addresses;
}

NicCounters read_nic_counters() {
  NicCounters counters;
  std::ifstream lines("/proc/net/dev");
  for (std::string line; std::getline(lines, line);) {
    if (line.find(':') == std::string::npos) continue;
    line[line.find(':')] = ' ';
    std::istringstream fields(line);
    std::string nic;
    fields >> nic;
    constexpr int column_of_sent_bytes = 9;
    for (int column = 0; column < column_of_sent_bytes; ++column) fields >> counters[nic].count;
  }
  for (const auto& device : list_folder(rdma_devices())) {
    Bytes& sent = counters[device.filename()];
    for (const auto& port : list_folder(device / "ports")) {
      // The first counts words of four bytes. EFA has only the second.
      const auto words = read_number(port / "counters/port_xmit_data");
      sent.count += words
                        ? 4 * static_cast<std::uint64_t>(*words)
                        : static_cast<std::uint64_t>(read_number(port / "hw_counters/tx_bytes").value_or(0));
    }
  }
  return counters;
}

std::vector<std::string> nics_that_sent(const NicCounters& before, const NicCounters& after, Bytes sent) {
  std::vector<std::string> nics;
  for (const auto& [nic, count] : after) {
    if (nic == loopback_interface || !before.contains(nic) || count < before.at(nic)) continue;
    const Bytes growth{count.count - before.at(nic).count};
    if (growth >= sent / 10 && growth <= sent * 2) nics.push_back(nic);
  }
  return nics;
}

void pin_nic(const std::string& nic) {
  const std::string device = device_of_nic(nic);
  const NicCounters known = read_nic_counters();
  if (!known.contains(device)) {
    throw Error(Failure::bad_input, fmt::format("--nic: this host has no \"{}\"", device),
                fmt::format("It has {}.", fmt::join(std::views::keys(known), ", ")));
  }
  using Variables = std::map<std::string, std::string>;
  const std::string port = nic == device ? nic + ":1" : nic;
  const Variables variables = is_there(rdma_devices() / device)
                                  ? Variables{{"UCX_NET_DEVICES", port},
                                              {"OMPI_MCA_btl_openib_if_include", port},
                                              {"FI_VERBS_DEVICE_NAME", device},
                                              {"NCCL_IB_HCA", "=" + port}}
                                  : Variables{{"UCX_NET_DEVICES", device},
                                              {"OMPI_MCA_btl_tcp_if_include", device},
                                              {"FI_TCP_IFACE", device},
                                              {"FI_SOCKETS_IFACE", device},
                                              {"NCCL_SOCKET_IFNAME", "=" + device},
                                              {"NCCL_IB_DISABLE", "1"}};
  // NOLINTBEGIN(concurrency-mt-unsafe): no thread runs yet
  for (const auto& [variable, value] : variables) setenv(variable.c_str(), value.c_str(), 1);
  // Open MPI refuses both lists together.
  unsetenv("OMPI_MCA_btl_tcp_if_exclude");
  // NOLINTEND(concurrency-mt-unsafe)
}

}  // namespace gpulink
