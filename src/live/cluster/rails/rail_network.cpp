#include "live/cluster/rails/rail_network.hpp"

#include <algorithm>

#include "live/cluster/tcp/tcp_messenger.hpp"

namespace gpulink {
namespace {

Rank process_at(std::size_t seat) {
  return {static_cast<int>(seat)};
}

std::size_t seat_of(const Endpoint& endpoint) {
  return static_cast<std::size_t>(endpoint.host.value);
}

constexpr auto no_control_connection =
    "TCP between the hosts, which carries the test's control messages, is blocked";

}  // namespace

RailNetwork::RailNetwork(Ranks& ranks, std::vector<RailSeat> seats, Seconds timeout)
    : ranks_(ranks),
      seats_(std::move(seats)),
      rounds_({[this](Rank process, const RankMessage& message) { tell(process, message); },
               [this](const auto&... arguments) { await(arguments...); },
               [this](const std::set<Rank>& processes) { ranks_.expect_alive(agents_of(processes)); }},
              processes(), timeout) {
  start();
}

Endpoint RailNetwork::endpoint_of(std::size_t seat) const {
  return {HostIndex{static_cast<int>(seat)}, seats_[seat].binding.endpoint.kind};
}

std::map<Endpoint, Rank> RailNetwork::processes() const {
  std::map<Endpoint, Rank> all;
  for (std::size_t i = 0; i < seats_.size(); ++i) all[endpoint_of(i)] = process_at(i);
  return all;
}

std::set<Rank> RailNetwork::agents_of(const std::set<Rank>& processes) const {
  std::set<Rank> agents;
  for (const Rank process : processes) agents.insert(seat(process).agent);
  return agents;
}

void RailNetwork::start() {
  const std::string password = random_password();
  std::set<Rank> awaited;
  for (std::size_t i = 0; i < seats_.size(); ++i) {
    const RailSeat& own = seats_[i];
    if (!own.port.left_out.empty()) continue;
    tell(process_at(i),
         RailStart{process_at(i), static_cast<int>(seats_.size()), own.port.kind, own.pin, own.interface,
                   password, endpoint_of(i), own.binding.uuid, own.binding.cpus, own.binding.node});
    awaited.insert(process_at(i));
  }
  const auto take = [&](Rank process, RankMessage& message) {
    if (const auto* ready = std::get_if<RailReady>(&message)) addresses_[process] = ready->address;
    awaited.erase(process);
  };
  await(std::set(awaited), take, [&] { return awaited.empty(); });
  for (const auto& [process, cause] : ended_) {
    RailPort& port = seats_[static_cast<std::size_t>(process.value)].port;
    port.left_out = cause;
    port.failed_to_start = true;
  }
}

void RailNetwork::tell(Rank process, const RankMessage& message) {
  if (const auto* order = std::get_if<RoundOrder>(&message)) last_orders_[process] = *order;
  ranks_.tell(seat(process).agent, RailLine{process, rank_line(message)});
}

/// The end of one process fails its flows, and not the run.
RoundReport RailNetwork::last_report_of(Rank process) const {
  const auto order = last_orders_.find(process);
  if (order == last_orders_.end()) return {};
  RoundReport report{.round = order->second.round, .reached = Phase::finished, .cells = order->second.cells};
  for (const FlowRanks& flow : order->second.ranks_of_flows) report.flows.push_back(flow.flow);
  for (Cell& cell : report.cells) {
    cell.status = CellStatus::error;
    cell.set_note(ended_.at(process));
  }
  return report;
}

/// On a TCP rail the control messages take the rail itself. On any other, their loss says nothing of the
/// rail.
void RailNetwork::take_unreachable(RoundReport& report) {
  for (std::size_t i = 0; i < report.flows.size(); ++i) {
    if (std::ranges::count(report.unreachable, report.flows[i]) == 0) continue;
    Cell& cell = report.cells[i];
    unreachable_.insert(std::minmax({seat_of(cell.flow.source), seat_of(cell.flow.destination)}));
    if (seats_[seat_of(cell.flow.source)].port.kind == RailKind::tcp) continue;
    cell.status = CellStatus::skipped;
    cell.set_note(no_control_connection);
  }
}

void RailNetwork::await(const std::set<Rank>& processes, const Ranks::Handler& handle,
                        const std::function<bool()>& done) {
  const auto report_end = [&](Rank process) {
    RankMessage report = last_report_of(process);
    handle(process, report);
  };
  for (const Rank process : processes) {
    if (ended_.contains(process)) report_end(process);
  }
  const auto unwrap = [&](Rank /*agent*/, RankMessage& wrapped) {
    const auto* line = std::get_if<RailLine>(&wrapped);
    if (line == nullptr || ended_.contains(line->process)) return;
    RankMessage message = parse_rank_message(line->line);
    if (const auto* failed = std::get_if<Failed>(&message)) {
      ended_[line->process] = failed->cause;
      report_end(line->process);
      return;
    }
    if (auto* report = std::get_if<RoundReport>(&message)) take_unreachable(*report);
    handle(line->process, message);
  };
  ranks_.await(agents_of(processes), unwrap, done);
}

std::vector<Cell> RailNetwork::cells_for(const std::vector<SeatFlow>& flows, Mode mode) {
  std::vector<Cell> cells;
  for (const SeatFlow& flow : flows) {
    const SeatPair pair = std::minmax(flow.from, flow.to);
    if (introduced_.insert(pair).second) {
      for (const auto& [own, other] : {pair, SeatPair(pair.second, pair.first)})
        tell(process_at(own), RailPeer{process_at(other), addresses_.at(process_at(other))});
    }
    Cell& cell = cells.emplace_back(Cell{.flow = {.source = endpoint_of(flow.from),
                                                  .destination = endpoint_of(flow.to),
                                                  .path = seats_[flow.from].path,
                                                  .bytes = flow.bytes},
                                         .mode = mode});
    if (!unreachable_.contains(pair)) continue;
    cell.status = CellStatus::skipped;
    cell.set_note(seats_[flow.from].port.kind == RailKind::tcp
                      ? "an earlier transfer between these NICs got no answer"
                      : no_control_connection);
  }
  return cells;
}

void RailNetwork::connect(const std::vector<SeatFlow>& flows) {
  rounds_.connect(cells_for(flows, Mode::pairs));
}

std::vector<std::optional<Bandwidth>> RailNetwork::try_out(const std::vector<SeatFlow>& flows) {
  if (flows.empty()) return {};
  connect(flows);
  std::vector<Cell> cells = cells_for(flows, Mode::pairs);
  rounds_.measure_unrecorded(cells, {.repeats = 1});
  // Other rails were sending too, so the counters could not tell the NICs apart.
  rounds_.forget_nic_uses();
  std::vector<std::optional<Bandwidth>> rates;
  rates.reserve(cells.size());
  for (const Cell& cell : cells) rates.push_back(cell.bandwidth());
  return rates;
}

std::vector<RailFlow> RailNetwork::measure(const std::vector<SeatFlow>& flows, Mode mode,
                                           const Sampling& sampling) {
  if (flows.empty()) return {};
  connect(flows);
  std::vector<Cell> cells = cells_for(flows, mode);
  rounds_.measure(cells, sampling);
  std::map<Endpoint, std::vector<std::string>> carriers;
  for (NicUse& use : rounds_.take_nic_uses()) carriers[use.sender] = std::move(use.nics);
  std::vector<RailFlow> measured;
  for (std::size_t i = 0; i < flows.size(); ++i) {
    const RailSeat& sender = seats_[flows[i].from];
    RailFlow& flow = measured.emplace_back(RailFlow{sender.port.rail, std::move(cells[i])});
    flow.carriers = carriers[flow.cell.flow.source];
    // TCP through an RDMA device counts under the name of its interface.
    if (sender.port.kind == RailKind::tcp)
      std::ranges::replace(flow.carriers, sender.interface, sender.port.nic);
    flow.cell.flow.source = sender.binding.endpoint;
    flow.cell.flow.destination = seats_[flows[i].to].binding.endpoint;
  }
  return measured;
}

}  // namespace gpulink
