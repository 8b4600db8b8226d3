#include "live/cluster/tcp/addresses.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <charconv>
#include <memory>

#include "core/model/pinned_nic.hpp"
#include "live/os/file_descriptor.hpp"

namespace gpulink {
namespace {

using AddressList = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

AddressList look_up_host(const std::string& host, const char* port, int flags) {
  addrinfo hints{};
  hints.ai_flags = flags;
  hints.ai_socktype = SOCK_DGRAM;
  addrinfo* first = nullptr;
  const bool found = getaddrinfo(host.c_str(), port, &hints, &first) == 0;
  return {found ? first : nullptr, freeaddrinfo};
}

/// Empty for another family, and for a link-local address, which means nothing to another host.
std::optional<std::string> ip_in(const sockaddr* address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (address != nullptr && address->sa_family == AF_INET)
    return inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(address)->sin_addr, text.data(),
                     text.size());
  if (address == nullptr || address->sa_family != AF_INET6) return std::nullopt;
  const auto* six = reinterpret_cast<const sockaddr_in6*>(address);
  if (six->sin6_scope_id != 0) return std::nullopt;
  return inet_ntop(AF_INET6, &six->sin6_addr, text.data(), text.size());
}

void prefer_ipv4(std::optional<std::string>& best, const sockaddr* address) {
  const auto ip = ip_in(address);
  if (ip && (!best || (is_ipv6(*best) && !is_ipv6(*ip)))) best = ip;
}

}  // namespace

std::optional<std::string> resolve_host(const std::string& host) {
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  const AddressList list = look_up_host(bracketed ? host.substr(1, host.size() - 2) : host, nullptr, 0);
  std::optional<std::string> best;
  for (const addrinfo* entry = list.get(); entry != nullptr; entry = entry->ai_next)
    prefer_ipv4(best, entry->ai_addr);
  return best;
}

std::optional<std::string> address_of_interface(const std::string& name) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return std::nullopt;
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list(first, freeifaddrs);
  std::optional<std::string> best;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    // A second address may be labelled "eth0:1".
    const std::string_view label = entry->ifa_name;
    if (device_of_nic(label) == name) prefer_ipv4(best, entry->ifa_addr);
  }
  return best;
}

std::optional<std::string> source_toward(const std::string& ip) {
  const AddressList target = look_up_host(ip, "9", AI_NUMERICHOST);
  if (!target) return std::nullopt;
  // Connecting a UDP socket only chooses its route.
  const FileDescriptor probe(socket(target->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_storage own{};
  socklen_t length = sizeof own;
  if (probe.get() < 0 || connect(probe.get(), target->ai_addr, target->ai_addrlen) != 0 ||
      getsockname(probe.get(), reinterpret_cast<sockaddr*>(&own), &length) != 0)
    return std::nullopt;
  return ip_in(reinterpret_cast<const sockaddr*>(&own));
}

bool is_ip(const std::string& text) {
  in6_addr bytes{};
  return text.find('\0') == std::string::npos &&
         inet_pton(is_ipv6(text) ? AF_INET6 : AF_INET, text.c_str(), &bytes) == 1;
}

bool is_own_ip(const std::string& ip) {
  return is_loopback_ip(ip) || source_toward(ip) == ip;
}

bool is_loopback_ip(std::string_view ip) {
  return ip.starts_with("127.") || ip == "::1";
}

bool is_ipv6(std::string_view ip) {
  return ip.find(':') != std::string_view::npos;
}

std::string wildcard_like(std::string_view ip) {
  return is_ipv6(ip) ? "::" : "0.0.0.0";
}

std::string with_port(std::string_view ip, int port) {
  return is_ipv6(ip) ? fmt::format("[{}]:{}", ip, port) : fmt::format("{}:{}", ip, port);
}

std::optional<IpAndPort> split_port(std::string_view address) {
  const std::size_t colon = address.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  std::string_view ip = address.substr(0, colon);
  if (ip.starts_with('[') && ip.ends_with(']')) ip = ip.substr(1, ip.size() - 2);
  std::uint16_t port = 0;
  const char* const last = address.data() + address.size();
  const auto [end, error] = std::from_chars(address.data() + colon + 1, last, port);
  if (error != std::errc{} || end != last || port == 0 || !is_ip(std::string(ip))) return std::nullopt;
  return IpAndPort{std::string(ip), port};
}

}  // namespace gpulink
