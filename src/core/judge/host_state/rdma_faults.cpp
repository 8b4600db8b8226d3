#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/expect/state_limits.hpp"
#include "core/judge/host_state/state_facts.hpp"
#include "core/judge/rules.hpp"

namespace gpulink {
namespace {

/// The first ports of the other NICs with the same job. Those for storage often run at another rate.
std::vector<NicPort> sibling_ports(const Host& host, const Nic& nic, const NicPort& port) {
  std::vector<NicPort> ports;
  const bool beside_a_gpu = is_beside_a_gpu(host, nic);
  for (const Nic& other : host.nics) {
    if (&other == &nic || !other.rdma || other.model != nic.model ||
        other.devices_on_card != nic.devices_on_card || is_beside_a_gpu(host, other) != beside_a_gpu)
      continue;
    std::ranges::copy_if(other.ports, std::back_inserter(ports), [&](const NicPort& candidate) {
      return candidate.number == port.number && candidate.infiniband == port.infiniband;
    });
  }
  return ports;
}

/// Whether a GPU at the NIC's switch has no other there that works. A second port is often left unused.
bool leaves_a_gpu_without(const Host& host, const Nic& nic) {
  return std::ranges::any_of(host.gpus, [&](const Gpu& gpu) {
    const auto serves_it = [&](const Nic& other) {
      return is_active_rdma(other) && shares_a_switch(host, gpu, other) &&
             nic_class(host, gpu, other) <= nic_class(host, gpu, nic);
    };
    return shares_a_switch(host, gpu, nic) && std::ranges::none_of(host.nics, serves_it);
  });
}

std::string port_rate_in_words(const NicPort& port) {
  return fmt::format("{:g} Gb/s{}", port.rate.value_or(Bandwidth{}).gb_per_s * 8,
                     port.lanes ? fmt::format(" ({}X)", *port.lanes) : "");
}

std::optional<Finding> degraded_port(const Evidence& evidence, const Nic& nic, const NicPort& port) {
  const Host& host = evidence.host;
  std::vector<NicPort> better = sibling_ports(host, nic, port);
  const std::size_t all = better.size() + 1;
  std::erase_if(better, [&](const NicPort& other) {
    return other.state != PortState::active ||
           (port.state == PortState::active && (!port.rate || other.rate <= port.rate));
  });
  const bool outvoted = 2 * better.size() > all;
  Finding finding{
      .code = Code::nic_port_degraded,
      .severity = Severity::warn,
      .parts = {{PartKind::nic, nic.name}},
      .cost = "A collective across hosts runs at the speed of its slowest NIC.",
      .fix =
          "Reseat or replace the cable, and check the switch's port; `mlxlink` and `ibstat` show the link."};
  const std::string subject = fmt::format("Port {} of {}", port.number, nic.name);
  // A rail that carries nothing is worse than one that has a single lane.
  const bool lost_rail = port.state != PortState::active && leaves_a_gpu_without(host, nic);
  // A site may cable only some of its NICs, but that costs its jobs across hosts their speed too.
  const bool partly_cabled = port.infiniband && !better.empty() && evidence.result.hosts.size() > 1;
  if (lost_rail && outvoted && port.infiniband) finding.severity = Severity::fail;
  if (port.state == PortState::waiting && port.infiniband) {
    finding.message = subject + " has a link, but is not active.";
    finding.evidence = "No subnet manager has configured it.";
    finding.cost = "It carries no traffic.";
    finding.fix = "Check that a subnet manager runs on its fabric (sminfo).";
  } else if (port.state != PortState::active) {
    if (!lost_rail || (!outvoted && !partly_cabled)) return std::nullopt;
    finding.message = subject + " is down, so a GPU has no NIC at its own switch.";
    finding.evidence =
        fmt::format("Of {} such ports, {} {} active.", all, better.size(), better.size() == 1 ? "is" : "are");
  } else if (outvoted) {
    // A split cable gives two lanes by design, but not one.
    if (port.infiniband && port.lanes == 1 && better.front().lanes > 1) finding.severity = Severity::fail;
    finding.message = subject + " is slower than similar ports.";
    finding.evidence = fmt::format("It runs at {}, but most ports of this model run at {}.",
                                   port_rate_in_words(port), port_rate_in_words(better.front()));
  } else if (port.infiniband && port.lanes == 1 && port.rate < state_limits::slowest_single_lane_by_design) {
    finding.message = subject + " has trained to one lane.";
    finding.evidence =
        fmt::format("It runs at {}; an InfiniBand port has four lanes, or two on a split cable.",
                    port_rate_in_words(port));
  } else {
    return std::nullopt;
  }
  return finding;
}

void add_far_nics(const Evidence& evidence, std::vector<Finding>& findings) {
  const Host& host = evidence.host;
  // A VM's tree is invented, and on Grace the way to a NIC leads over C2C by design.
  if (host.virtual_machine == true) return;
  GpuList gpus;
  PcieClass farthest = PcieClass::pix;
  for (const Gpu* gpu : granted_gpus(evidence)) {
    std::set<PcieClass> classes;
    for (const Nic& nic : host.nics) {
      const auto distance = nic_class(host, *gpu, nic);
      if (distance && nic.rdma && (nic.ports.empty() || is_active_rdma(nic))) classes.insert(*distance);
    }
    if (classes.empty() || *classes.begin() <= PcieClass::pxb || has_coherent_host_link(*gpu)) continue;
    // A matrix does not name Grace, but a NIC at SYS beside a single node of CPUs is its sign.
    if (*classes.begin() == PcieClass::sys && nodes_with_cpus(host).size() < 2) continue;
    gpus.push_back(gpu);
    farthest = std::max(farthest, *classes.begin());
  }
  if (gpus.empty()) return;
  findings.push_back(blaming(
      gpus,
      {.code = Code::far_nic,
       .severity = Severity::info,
       .message = fmt::format("No RDMA NIC shares a PCIe switch with {}.", gpu_names(gpus)),
       .evidence = fmt::format(
           "The path to the nearest one is {}. By default, NCCL uses GPUDirect RDMA only on PIX and PXB.",
           name(farthest)),
       .cost = "Traffic to other hosts is staged through host memory, or relayed by another GPU.",
       .fix = std::string("Give each rank its nearest NIC; `gpulink topo` shows it.") +
              (farthest == PcieClass::sys ? "" : " Also try NCCL_NET_GDR_LEVEL=PHB.")}));
}

void add_missing_gpudirect(const Evidence& evidence, std::vector<Finding>& findings) {
  const Host& host = evidence.host;
  if (!host.health || host.health->peer_memory_module != false || host.health->dma_buf != false) return;
  if (std::ranges::none_of(host.nics, is_active_rdma) || std::ranges::all_of(host.gpus, is_consumer_card))
    return;
  findings.push_back(
      {.code = Code::no_gpudirect_rdma,
       .severity = severity_for_network_jobs(evidence),
       .parts = {{PartKind::host, host.name}},
       .message = "The RDMA NICs cannot reach GPU memory.",
       .evidence = "The module nvidia_peermem is not loaded, and CUDA offers no DMA-BUF.",
       .cost = "Traffic to other hosts is staged through host memory.",
       .fix = "Run `sudo modprobe nvidia_peermem`, or install the open kernel modules, which have DMA-BUF."});
}

void add_rdma_job_limits(const Evidence& evidence, std::vector<Finding>& findings) {
  const Host& host = evidence.host;
  const auto nic = std::ranges::find_if(host.nics, is_active_rdma);
  if (!host.health || nic == host.nics.end()) return;
  const JobEnvironment& environment = host.health->environment;
  const Bytes lockable = environment.memlock_limit.value_or(no_memlock_limit);
  if (environment.rdma_device_files == false) {
    findings.push_back(
        {.code = Code::rdma_devices_missing,
         .severity = severity_for_network_jobs(evidence),
         .parts = {{PartKind::host, host.name}},
         .message = "A job here cannot open the RDMA NICs.",
         .evidence = fmt::format("{} is active, but /dev/infiniband has no uverbs device.", nic->name),
         .cost = "NCCL and MPI fall back to TCP between hosts, which is several times slower.",
         .fix = host.container == true ? "Start the container with --device /dev/infiniband, or ask for the "
                                         "cluster's RDMA resource."
                                       : "Run `sudo modprobe ib_uverbs`."});
  } else if (lockable < state_limits::least_lockable_memory) {
    findings.push_back({.code = Code::memlock_limit,
                        .severity = severity_for_network_jobs(evidence),
                        .parts = {{PartKind::host, host.name}},
                        .message = "A job here may lock too little memory for RDMA.",
                        .evidence = fmt::format("The limit (ulimit -l) is {}.", to_string(lockable)),
                        .cost = "NCCL and MPI fail when they register their buffers (ibv_reg_mr).",
                        .fix = host.container == true
                                   ? "Start the container with --ulimit memlock=-1."
                                   : "Set memlock to unlimited in /etc/security/limits.conf, and "
                                     "LimitMEMLOCK=infinity for the scheduler's service."});
  }
}

}  // namespace

/// RDMA ports that are down or slow, and what keeps GPUs from using the others well.
std::vector<Finding> find_rdma_faults(const Evidence& evidence) {
  std::vector<Finding> findings;
  for (const Nic& nic : evidence.host.nics) {
    if (!nic.rdma) continue;
    for (const NicPort& port : nic.ports) {
      if (const auto finding = degraded_port(evidence, nic, port)) findings.push_back(*finding);
    }
  }
  // A port that is down explains why a GPU has no NIC near it.
  if (findings.empty()) add_far_nics(evidence, findings);
  add_missing_gpudirect(evidence, findings);
  add_rdma_job_limits(evidence, findings);
  return findings;
}

}  // namespace gpulink
