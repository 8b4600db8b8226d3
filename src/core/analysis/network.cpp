#include "core/analysis/network.hpp"
#include "core/expect/network/network_thresholds.hpp"
#include "core/model/pinned_nic.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>

namespace gpulink {
namespace {

std::size_t index_of(HostIndex host) {
  return static_cast<std::size_t>(host.value);
}

bool shows_bandwidth(const Cell& cell) {
  const Flow& flow = cell.flow;
  return joins_ranks(flow.path) && flow.crosses_hosts() && flow.bytes >= smallest_judged &&
         cell.mode != Mode::all_to_all && !cell.both_ways && cell.bandwidth();
}

bool belongs(const Cell& cell, const Flow& example) {
  return cell.flow.path == example.path && cell.flow.bytes == example.bytes &&
         cell.flow.quantity == example.quantity && shows_bandwidth(cell);
}

using Cells = std::vector<const Cell*>;

/// A flow of the size and quantity to judge, among the cells of one run and path.
std::optional<Flow> series_to_judge(const Cells& cells) {
  struct Series {
    Flow example;
    std::size_t cells = 0;
  };
  std::map<std::pair<Bytes, Quantity>, Series> sizes;
  for (const Cell* cell : cells) {
    // Retests must not change the choice.
    if (cell->attempt > 1 || !shows_bandwidth(*cell)) continue;
    ++sizes.try_emplace({cell->flow.bytes, cell->flow.quantity}, Series{cell->flow}).first->second.cells;
  }
  if (sizes.empty()) return std::nullopt;
  std::size_t most = 0;
  for (const auto& [size, series] : sizes) most = std::max(most, series.cells);
  const auto wide = [&](const auto& entry) {
    return entry.second.cells * 100 >= most * network_thresholds::judged_size_percent;
  };
  return std::ranges::find_if(sizes.rbegin(), sizes.rend(), wide)->second.example;
}

std::vector<int> kinds_of(const Result& result, const std::vector<HostIndex>& hosts) {
  std::map<std::pair<std::string, bool>, int> known;
  std::vector<int> kinds;
  for (const HostIndex index : hosts) {
    const Host& host = result.host(index);
    const std::pair kind(host.gpus.empty() ? "" : host.gpus.front().name.value_or(""),
                         std::ranges::any_of(host.nics, &Nic::rdma));
    kinds.push_back(known.try_emplace(kind, static_cast<int>(known.size())).first->second);
  }
  return kinds;
}

Edge edge_of(const Cell& cell, Place from, Place to) {
  const auto rate = static_cast<float>(cell.bandwidth().value().gb_per_s);
  // A file of another tool may lack the minimum.
  const bool has_min = cell.time.min.count() > 0;
  const auto best = has_min ? static_cast<float>((cell.flow.bytes / Seconds(cell.time.min)).gb_per_s) : rate;
  return {from,
          to,
          rate,
          std::max(rate, best),
          cell.contended() ? rate : 0,
          !cell.contended(),
          cell.time.samples > 1,
          &cell};
}

/// The edges of a flow must be next to each other.
void merge_attempts(std::vector<Edge>& edges) {
  std::size_t kept = 0;
  for (const Edge& edge : edges) {
    if (kept == 0 || edges[kept - 1].from != edge.from || edges[kept - 1].to != edge.to) {
      edges[kept++] = edge;
      continue;
    }
    Edge& first = edges[kept - 1];
    if (edge.alone != first.alone ? edge.alone : edge.rate > first.rate) first.cell = edge.cell;
    first.rate = std::max(first.rate, edge.rate);
    first.best_sample = std::max(first.best_sample, edge.best_sample);
    first.contended = std::max(first.contended, edge.contended);
    first.alone = first.alone || edge.alone;
    first.repeated = true;
  }
  edges.resize(kept);
}

void index_edges(Network& network) {
  for (const Side side : {sending, receiving}) {
    network.edges_at[side].assign(network.ends.size(), {});
    for (Place i = 0; i < network.edges.size(); ++i)
      network.edges_at[side][network.edges[i].end(side)].push_back(i);
  }
}

void note_broken_pairs(const Cells& failed, Network& network) {
  std::map<HostIndex, Place> places;
  for (Place i = 0; i < network.hosts.size(); ++i) places[network.hosts[i]] = i;
  for (const Cell* cell : failed)
    network.broken.insert(
        std::minmax(places.at(cell->flow.source.host), places.at(cell->flow.destination.host)));
}

std::vector<HostIndex> sorted_by_name(const Result& result, std::vector<HostIndex> hosts) {
  std::ranges::sort(hosts, {}, [&](HostIndex host) {
    const std::string_view name = result.host(host).name;
    return std::tuple(name.substr(0, name.find_first_of("0123456789")), name.size(), name, host);
  });
  hosts.erase(std::ranges::unique(hosts).begin(), hosts.end());
  return hosts;
}

std::optional<std::string> requested_nic_of(const RunHeader& header) {
  const auto setting = header.settings.find("nic");
  if (setting == header.settings.end() || setting->second == "any") return std::nullopt;
  const auto pinned = pinned_nic(setting->second);
  return pinned ? std::optional(device_of_nic(*pinned)) : std::nullopt;
}

/// Adds the ends and edges to a network that has its example and its hosts.
void fill_in(const Result& result, const Cells& all, Network& network) {
  const Flow& example = network.example;
  network.kinds = kinds_of(result, network.hosts);
  std::vector<std::map<Endpoint, Place>> places(result.hosts.size());
  const auto place = [&](const Endpoint& end) -> Place& { return places.at(index_of(end.host))[end]; };
  // At first a place counts the edges that its end sends.
  Cells failed;
  for (const Cell* cell : all) {
    if (!cell->is_measured() && cell->flow.bytes <= example.bytes) failed.push_back(cell);
    if (!belongs(*cell, example)) continue;
    ++place(cell->flow.source);
    place(cell->flow.destination);
  }
  std::vector<std::ptrdiff_t> next_edge;
  std::ptrdiff_t edges = 0;
  for (Place host = 0; host < network.hosts.size(); ++host) {
    int slot = -1;
    for (auto& [endpoint, at] : places[index_of(network.hosts[host])]) {
      next_edge.push_back(std::exchange(edges, edges + at));
      at = static_cast<Place>(network.ends.size());
      slot = endpoint.is_gpu() ? std::max(endpoint.number, slot + 1) : slot + 1;
      network.ends.push_back({endpoint, host, slot});
    }
  }
  // Sorting each sender's edges by themselves is much faster than sorting a million at once.
  network.edges.resize(static_cast<std::size_t>(edges));
  for (const Cell* cell : all) {
    if (!belongs(*cell, example)) continue;
    const Place from = place(cell->flow.source);
    network.edges.begin()[next_edge[from]++] = edge_of(*cell, from, place(cell->flow.destination));
  }
  for (std::ptrdiff_t first = 0; const std::ptrdiff_t last : next_edge)
    std::ranges::stable_sort(network.edges.begin() + std::exchange(first, last), network.edges.begin() + last,
                             {}, &Edge::to);
  merge_attempts(network.edges);
  index_edges(network);
  note_broken_pairs(failed, network);
}

using FlowEnds = std::set<std::pair<Endpoint, Endpoint>>;

/// The network of one run, with what is needed to relate it to those of other runs.
struct RunNetwork {
  Network network;
  const Cells* cells = nullptr;
  std::string started;
  FlowEnds flows;
};

/// It is unknown whether two runs with unknown NICs measured the same thing.
bool is_outdated(const RunNetwork& one, const std::vector<RunNetwork>& same_nics) {
  if (one.started.empty() || one.network.nics().empty()) return false;
  return std::ranges::any_of(same_nics, [&](const RunNetwork& later) {
    return later.started > one.started && std::ranges::includes(later.flows, one.flows);
  });
}

/// One network of several runs, unless two of them have a flow in common.
std::optional<Network> combined(const Result& result, const std::vector<const RunNetwork*>& parts) {
  if (parts.size() < 2) return std::nullopt;
  Network whole{.example = parts.front()->network.example,
                .requested_nic = parts.front()->network.requested_nic};
  FlowEnds flows;
  Cells cells;
  for (const RunNetwork* part : parts) {
    for (const auto& flow : part->flows) {
      if (!flows.insert(flow).second) return std::nullopt;
    }
    std::ranges::copy(*part->cells, std::back_inserter(cells));
    std::ranges::copy(part->network.hosts, std::back_inserter(whole.hosts));
    std::ranges::copy(part->network.nic_uses, std::back_inserter(whole.nic_uses));
    whole.runs.insert(part->network.runs.begin(), part->network.runs.end());
  }
  whole.hosts = sorted_by_name(result, whole.hosts);
  fill_in(result, cells, whole);
  return whole;
}

void add_networks(const Result& result, std::vector<RunNetwork>& same_nics, std::vector<Network>& networks) {
  for (RunNetwork& one : same_nics) {
    if (same_nics.size() == 1) break;
    for (const Edge& edge : one.network.edges)
      one.flows.emplace(edge.cell->flow.source, edge.cell->flow.destination);
  }
  std::vector<RunNetwork*> current;
  for (RunNetwork& one : same_nics) {
    if (!is_outdated(one, same_nics)) current.push_back(&one);
  }
  if (auto whole = combined(result, {current.begin(), current.end()})) networks.push_back(std::move(*whole));
  for (RunNetwork* one : current) networks.push_back(std::move(one->network));
}

}  // namespace

bool Edge::recovered_alone() const {
  return contended > 0 && rate > network_thresholds::congestion_gain * contended;
}

const Edge* Network::find(Place from, Place to) const {
  const std::vector<Place>& sent = edges_at[sending][from];
  const auto found = std::ranges::lower_bound(sent, to, {}, [&](Place edge) { return edges[edge].to; });
  return found != sent.end() && edges[*found].to == to ? &edges[*found] : nullptr;
}

std::optional<Place> Network::end_at(Place host, int slot) const {
  const auto found = std::ranges::lower_bound(ends, std::pair(host, slot), {},
                                              [](const End& end) { return std::pair(end.host, end.slot); });
  if (found == ends.end() || found->host != host || found->slot != slot) return std::nullopt;
  return static_cast<Place>(found - ends.begin());
}

std::pair<Place, Place> Network::ends_of(Place host) const {
  const auto own = std::ranges::equal_range(ends, host, {}, &End::host);
  return {static_cast<Place>(own.begin() - ends.begin()), static_cast<Place>(own.end() - ends.begin())};
}

bool Network::is_broken(Place from, Place to) const {
  return broken.contains(std::minmax(ends[from].host, ends[to].host));
}

float Network::best_rate(Place end, Side side) const {
  float best = 0;
  for (const Place edge : edges_at[side][end]) best = std::max(best, edges[edge].rate);
  return best;
}

std::set<std::string> Network::nics() const {
  std::set<std::string> names;
  for (const NicUse* use : nic_uses) names.insert(use->nics.begin(), use->nics.end());
  if (names.empty() && requested_nic) names.insert(*requested_nic);
  return names;
}

std::vector<Network> networks_of(const Result& result) {
  std::map<std::pair<RunIndex, Path>, Cells> by_run;
  for (const Cell& cell : result.cells) {
    if (joins_ranks(cell.flow.path) && (shows_bandwidth(cell) || !cell.is_measured()))
      by_run[{cell.run, cell.flow.path}].push_back(&cell);
  }
  const std::vector<InputRun> runs = runs_of(result);
  std::map<std::tuple<Path, Bytes, Quantity, std::set<std::string>>, std::vector<RunNetwork>> by_nics;
  for (const auto& [key, cells] : by_run) {
    const auto example = series_to_judge(cells);
    if (!example) continue;
    const InputRun& run = runs.at(static_cast<std::size_t>(key.first.value));
    Network network{.example = *example,
                    .hosts = sorted_by_name(result, run.hosts),
                    .runs = {key.first},
                    .requested_nic = requested_nic_of(run.header)};
    for (const NicUse& use : result.nic_uses) {
      if (use.run == key.first && use.path == key.second) network.nic_uses.push_back(&use);
    }
    fill_in(result, cells, network);
    auto& same_nics = by_nics[{example->path, example->bytes, example->quantity, network.nics()}];
    same_nics.push_back({std::move(network), &cells, run.header.started});
  }
  std::vector<Network> networks;
  for (auto& [nics, same_nics] : by_nics) add_networks(result, same_nics, networks);
  return networks;
}

Network contended_part(const Network& network) {
  Network part{network.example, network.hosts, network.kinds, network.ends, {}, {}, network.broken};
  for (const Edge& edge : network.edges) {
    if (edge.contended > 0)
      part.edges.push_back({edge.from, edge.to, edge.contended, edge.contended, edge.contended});
  }
  index_edges(part);
  return part;
}

std::vector<HostIndex> hosts_by_name(const Result& result) {
  std::vector<HostIndex> hosts;
  for (HostIndex host; host.value < std::ssize(result.hosts); ++host.value) hosts.push_back(host);
  return sorted_by_name(result, std::move(hosts));
}

}  // namespace gpulink
