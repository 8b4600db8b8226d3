#pragma once

#include "core/model/result.hpp"
#include "core/results/cells_json.hpp"
#include "core/results/health_fields.hpp"
#include "core/results/host_json.hpp"

namespace gpulink {

// The members of a result's small records, for the codec.

void fields(auto visit, RunHeader& header) {
  visit("gpulink_version", header.gpulink_version);
  visit("started", header.started);
  visit("command", header.command);
  visit("settings", header.settings);
}

void fields(auto visit, Skip& skip) {
  visit("host", skip.host);
  visit("gpu", skip.gpu);
  visit("reason", skip.reason);
  visit("cause", skip.cause);
  visit("remedy", skip.remedy);
}

void fields(auto visit, LinkReading& reading) {
  visit("host", reading.host);
  visit("bus_id", reading.part);
  visit("loaded", reading.rate);
}

void fields(auto visit, MappedGroup& group) {
  visit("name", group.name);
  visit("hosts", group.hosts);
}

void fields(auto visit, RackMap& map) {
  visit("origin", map.origin);
  visit("groups", map.groups);
}

void fields(auto visit, CarriedFlow& flow) {
  visit("from", flow.from);
  visit("to", flow.to);
  visit("rail", flow.rail);
  visit("gb_per_s", flow.rate);
}

void fields(auto visit, FabricLoad& load) {
  visit("purpose", load.purpose);
  visit("group", load.group);
  visit("way", load.way);
  visit("alone", load.alone);
  visit("duration_s", load.duration);
  visit("flows", load.flows);
}

void fields(auto visit, Stop& stop) {
  visit("cause", stop.cause);
  visit("silent_hosts", stop.silent);
}

void fields(auto visit, RankPlace& rank) {
  visit("host", rank.host);
  visit("gpus", rank.gpus);
  visit("cpus", rank.cpus);
  visit("interfaces", rank.interfaces, or_default);
}

void fields(auto visit, MpiJob& job) {
  visit("mpi", job.library);
  visit("cuda_aware", job.cuda_aware);
  visit("ranks", job.ranks);
  visit("launcher", job.launcher);
}

void fields(auto visit, RailPort& port) {
  visit("rail", port.rail);
  visit("host", port.host);
  visit("nic", port.nic);
  visit("kind", port.kind);
  visit("left_out", port.left_out, or_default);
  visit("missing", port.missing, or_default);
  visit("failed_to_start", port.failed_to_start, or_default);
}

void fields(auto visit, PortCount& count) {
  visit("host", count.host);
  visit("nic", count.nic);
  visit("counter", count.counter);
  visit("before", count.before);
  visit("after", count.after);
}

void fields(auto visit, NicUse& use) {
  visit("sender", use.sender);
  visit("path", use.path);
  visit("nics", use.nics);
}

void fields(auto visit, NcclTrial& trial) {
  visit("gpus", trial.gpus);
  visit("p2p_disabled", trial.p2p_disabled);
  visit("status", trial.status);
  visit("note", trial.note);
  visit("version", trial.version);
  visit("transports", trial.transports);
  visit("bytes", trial.bytes);
  visit("samples", trial.time.samples);
  visit("min_s", trial.time.min);
  visit("median_s", trial.time.median);
  visit("mean_s", trial.time.mean);
  visit("stddev_s", trial.time.deviation);
  visit("p99_s", trial.time.p99);
  visit("collective", trial.collective, or_default);
  visit("role", trial.role, or_default);
  visit("round", trial.round, or_default);
  visit("ring_only", trial.ring_only, or_default);
  visit("size_limit", trial.limit);
  visit("library", trial.library, or_default);
  visit("nics", trial.nics, or_default);
}

}  // namespace gpulink
