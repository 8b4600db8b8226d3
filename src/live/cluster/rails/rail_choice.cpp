#include "live/cluster/rails/rail_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/base/enumerate.hpp"
#include "core/base/error.hpp"
#include "core/model/pinned_nic.hpp"

namespace gpulink {
namespace {

/// How widely addresses and subnets are used.
class AddressBook {
 public:
  explicit AddressBook(const std::vector<RailSurvey>& surveys) {
    for (const RailSurvey& survey : surveys) {
      for (const InterfaceAddress& own : survey.addresses) {
        by_subnet_[own.subnet].insert(&survey);
        by_address_[own.address].insert(&survey);
      }
    }
  }

  /// The hosts in its subnet. It is 0 for a bridge for containers, which has the same address on every host.
  std::size_t reach(const InterfaceAddress& own) const {
    return by_address_.at(own.address).size() > 1 ? 0 : by_subnet_.at(own.subnet).size();
  }

 private:
  std::map<std::string, std::set<const RailSurvey*>> by_subnet_;
  std::map<std::string, std::set<const RailSurvey*>> by_address_;
};

std::vector<RailNic> rdma_nics_of(HostIndex index, const Host& host, const RailSurvey& survey) {
  std::vector<RailNic> nics;
  for (const Nic& nic : host.nics) {
    const auto port = std::ranges::find(nic.ports, PortState::active, &NicPort::state);
    if (!nic.rdma || port == nic.ports.end()) continue;
    const auto address = std::ranges::find(survey.addresses, nic.name, &InterfaceAddress::rdma_device);
    nics.push_back({index, nic.name, fmt::format("{}:{}", nic.name, port->number), true,
                    address == survey.addresses.end() ? "" : address->name,
                    nic.bus_id ? to_string(*nic.bus_id) : nic.name});
  }
  return nics;
}

/// Those with at least this reach. An RDMA device's interfaces are among them only when they are named.
std::vector<RailNic> interfaces_of(HostIndex index, const RailSurvey& survey, const AddressBook& book,
                                   std::size_t least_reach, bool named) {
  std::vector<RailNic> nics;
  for (const InterfaceAddress& own : survey.addresses) {
    const bool wanted = named || (own.rdma_device.empty() && book.reach(own) >= least_reach);
    if (wanted && std::ranges::count(nics, own.name, &RailNic::name) == 0)
      nics.push_back({index, own.name, own.name, false, own.name, own.subnet});
  }
  return nics;
}

using NicGroups = std::map<std::string, std::vector<RailNic>>;

/// Names shift when a host loses a NIC, and places differ between models and in routed networks. So the key
/// that gives the fewest rails is taken.
NicGroups grouped_nics(const std::vector<RailNic>& nics) {
  NicGroups by_name;
  NicGroups by_place;
  bool places_are_unique = true;
  for (const RailNic& nic : nics) {
    by_name[nic.name].push_back(nic);
    std::vector<RailNic>& same = by_place[nic.place];
    places_are_unique = places_are_unique && (same.empty() || same.back().host != nic.host);
    same.push_back(nic);
  }
  return places_are_unique && by_place.size() <= by_name.size() ? by_place : by_name;
}

void add_rails_of(const std::vector<RailNic>& nics, std::vector<ChosenRail>& rails) {
  for (auto& [key, group] : grouped_nics(nics)) {
    std::map<std::string, int> votes;
    for (const RailNic& nic : group) ++votes[nic.name];
    std::string name =
        std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
    if (std::ranges::count(rails, name, &ChosenRail::name) > 0) name += fmt::format(" at {}", key);
    rails.push_back({std::move(name), std::move(group)});
  }
}

ChosenRail named_rail(const std::string& wanted, const std::vector<RailNic>& nics) {
  ChosenRail rail{device_of_nic(wanted)};
  std::set<std::string> known;
  for (const RailNic& nic : nics) {
    known.insert(nic.name);
    if (nic.name != rail.name) continue;
    rail.nics.push_back(nic);
    if (nic.rdma && wanted != rail.name) rail.nics.back().pin = wanted;
  }
  if (!rail.nics.empty()) return rail;
  throw Error(Failure::bad_input, fmt::format("--nic: no host has an active NIC \"{}\"", rail.name),
              known.empty() ? "The hosts have none."
                            : fmt::format("They have {}.", enumerate({known.begin(), known.end()}, 32)));
}

}  // namespace

RailWish RailWish::of(const std::optional<std::string>& flag) {
  RailWish wish{.all = flag == "all"};
  if (!flag || wish.all) return wish;
  const std::string list = *flag + ",";
  for (std::size_t start = 0; start < list.size(); start = list.find(',', start) + 1) {
    const std::string name = list.substr(start, list.find(',', start) - start);
    if (name.empty() || name == "all") {
      throw Error(Failure::bad_input, fmt::format("--nic: \"{}\" is not a list of NICs", *flag),
                  "Give `all`, or names with commas between them, such as mlx5_0,mlx5_1.");
    }
    const auto is_same_nic = [&](const std::string& other) {
      return device_of_nic(other) == device_of_nic(name);
    };
    if (std::ranges::none_of(wish.names, is_same_nic)) wish.names.push_back(name);
  }
  return wish;
}

std::vector<ChosenRail> choose_rails(const std::vector<Host>& hosts, const std::vector<RailSurvey>& surveys,
                                     const RailWish& wish) {
  const AddressBook book(surveys);
  // In a routed network no two hosts share a subnet.
  const bool routed = std::ranges::none_of(surveys, [&](const RailSurvey& survey) {
    return std::ranges::any_of(survey.addresses, [&](const auto& own) { return book.reach(own) > 1; });
  });
  std::vector<RailNic> rdma;
  std::vector<RailNic> plain;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    const HostIndex index{static_cast<int>(i)};
    std::ranges::move(rdma_nics_of(index, hosts[i], surveys[i]), std::back_inserter(rdma));
    std::ranges::move(interfaces_of(index, surveys[i], book, routed ? 1 : 2, !wish.names.empty()),
                      std::back_inserter(plain));
  }
  std::vector<ChosenRail> rails;
  if (!wish.names.empty()) {
    rdma.insert(rdma.end(), plain.begin(), plain.end());
    for (const std::string& name : wish.names) rails.push_back(named_rail(name, rdma));
    return rails;
  }
  add_rails_of(rdma, rails);
  if (wish.all) add_rails_of(plain, rails);
  return rails;
}

std::vector<std::string> control_interfaces(const std::vector<RailSurvey>& surveys) {
  const AddressBook book(surveys);
  std::vector<std::string> names;
  for (const RailSurvey& survey : surveys) {
    // The subnet breaks ties, so that all hosts choose the same network.
    const auto best = std::ranges::min_element(survey.addresses, {}, [&](const InterfaceAddress& own) {
      return std::tuple(surveys.size() - book.reach(own), !own.rdma_device.empty(), own.subnet);
    });
    names.push_back(best == survey.addresses.end() || book.reach(*best) == 0 ? "" : best->name);
  }
  return names;
}

}  // namespace gpulink
