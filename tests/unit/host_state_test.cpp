#include "unit/state.hpp"

namespace gpulink::test {
namespace {

JobEnvironment& environment_of(Host& host) {
  return host.health.value().environment;
}

std::string after_driver_failure(const std::string& words, std::optional<DriverError> code) {
  Host host = live_machine();
  record_driver_failure(host.health.value(), Error(Failure::unavailable, words, "", code));
  return state_of(host);
}

TEST(DriverState, KnownCodesAreTheVerdictWhateverTheWords) {
  const auto cuda = [](int code) { return DriverError{DriverLibrary::cuda, code}; };
  EXPECT_EQ(after_driver_failure("no", DriverError{DriverLibrary::nvml, 18}), "fail driver-mismatch");
  EXPECT_EQ(after_driver_failure("no", cuda(803)), "fail driver-mismatch");
  EXPECT_EQ(after_driver_failure("no", cuda(34)), "fail driver-mismatch");
  EXPECT_EQ(after_driver_failure("no", cuda(802)), "fail fabric-not-up");
  EXPECT_EQ(after_driver_failure("cuInit failed: CUDA error 803", std::nullopt), "");
}

TEST(DriverState, CudaThatDoesNotStartFailsUnlessItsVariablesHideTheGpus) {
  EXPECT_EQ(after_driver_failure("no", DriverError{DriverLibrary::cuda, 3}), "fail driver-unusable");
  EXPECT_EQ(after_driver_failure("no", DriverError{DriverLibrary::cuda, 100}), "fail driver-unusable");
  Host host = live_machine();
  host.health.value().driver_error = {DriverLibrary::cuda, 100};
  host.cuda.value().visible_devices = "0,1,2,3";
  EXPECT_EQ(state_of(host), "");
}

TEST(DriverState, AHostWithoutTheDriverFailsAmongHostsThatHaveIt) {
  for (const int code : {9, 12}) {
    Result result = snapshot_of(live_machine());
    Host& bare = result.hosts.emplace_back(Host{.name = "bare"});
    bare.health = {.driver_failure = "no", .driver_error = DriverError{DriverLibrary::nvml, code}};
    EXPECT_EQ(state_of(result), "");
    bare.health.value().strays = {{bus(0xe0)}};
    EXPECT_EQ(state_of(result), "fail driver-unusable");
    EXPECT_EQ(judge(result).findings.at(0).hosts, std::vector{HostIndex{1}});
  }
}

std::string with_stray(const StrayGpu& stray, bool container = false) {
  Host host = live_machine();
  host.container = container;
  host.health.value().strays = {stray};
  return state_of(host);
}

TEST(DriverState, AGpuThatTheDriverLacksIsMissing) {
  EXPECT_EQ(with_stray({bus(0xe0), "nvidia", false, true}), "fail gpu-missing");
  EXPECT_EQ(with_stray({bus(0xe0), {}, false, true}), "fail gpu-missing");
}

TEST(DriverState, AGpuThatIsKeptForOthersIsNot) {
  EXPECT_EQ(with_stray({bus(0xe0), "nvidia", true, true}), "");
  EXPECT_EQ(with_stray({bus(0xe0), "vfio-pci", false, true}), "");
  EXPECT_EQ(with_stray({bus(0xe0), "nouveau", false, false}), "info gpu-missing");
  EXPECT_EQ(with_stray({bus(0xe0), {}, false, true}, true), "info gpu-missing");
}

TEST(JobSettings, AnUnknownNodeMattersOnlyAmongSeveral) {
  Host host = live_machine();
  host.gpus[3].numa_nodes.clear();
  EXPECT_EQ(state_of(host), "warn numa-unknown 3");
  Host from_file = host;
  from_file.health.reset();
  EXPECT_EQ(state_of(from_file), "");
  host.numa_nodes.resize(1);
  EXPECT_EQ(state_of(host), "");
}

TEST(JobSettings, FarCpusWarnWhenNoGrantedGpuIsNear) {
  Host host = live_machine();
  environment_of(host).allowed_cpus = {{0}};
  EXPECT_EQ(state_of(host), "info far-cpus 2 3");
  Result result = snapshot_of(host);
  result.skips = {{{}, {0}, SkipReason::not_selected}, {{}, {1}, SkipReason::not_selected}};
  EXPECT_EQ(state_of(result), "warn far-cpus 2 3");
  result.hosts[0].numa_nodes[1].socket = SocketId{0};
  EXPECT_EQ(state_of(result), "");
}

TEST(JobSettings, DifferingOrdersAreHarmlessWithUuids) {
  Host host = live_machine(1);
  std::swap(host.gpus[0].cuda, host.gpus[1].cuda);
  EXPECT_EQ(state_of(host), "warn orders-differ");
  host.cuda.value().visible_devices = "GPU-8932f931,GPU-8932f930";
  EXPECT_EQ(state_of(host), "");
}

TEST(JobSettings, AListThatIsCutShortWarnsIfItHidesAGpu) {
  Host host = live_machine(1);
  host.cuda.value().visible_devices = "0,1,2,3";
  EXPECT_EQ(state_of(host), "info visible-devices");
  host.gpus[1].cuda.reset();
  host.cuda.value().visible_devices = "0-1";
  EXPECT_EQ(state_of(host), "warn visible-devices");
  host.cuda.value().visible_devices = "0";
  EXPECT_EQ(state_of(host), "");
}

std::string with_variable(Host host, const char* variable, const char* value) {
  environment_of(host).variables[variable] = value;
  return state_of(host);
}

TEST(JobSettings, NcclVariablesCountWhereThePathExists) {
  EXPECT_EQ(with_variable(live_machine(), "NCCL_P2P_DISABLE", "1"), "warn nccl-setting");
  EXPECT_EQ(with_variable(live_machine(), "NCCL_P2P_LEVEL", "loc"), "warn nccl-setting");
  EXPECT_EQ(with_variable(live_machine(), "NCCL_P2P_DISABLE", "0"), "");
  EXPECT_EQ(with_variable(live_machine(), "NCCL_SHM_DISABLE", "1"), "");
  EXPECT_EQ(with_variable(live_machine(), "NCCL_IB_DISABLE", "1"), "");
  EXPECT_EQ(with_variable(with_rdma(live_machine()), "NCCL_NET", "Socket"), "warn nccl-setting");
}

TEST(JobSettings, TurningBrokenPeerAccessOffIsRight) {
  Host host = live_machine();
  environment_of(host).variables["NCCL_P2P_DISABLE"] = "1";
  Result result = snapshot_of(host);
  result.cells.push_back({.flow = {gpu(0), gpu(1), Path::peer}, .status = CellStatus::corrupt});
  const auto findings = judge(result).findings;
  EXPECT_EQ(std::ranges::count(findings, Code::nccl_setting, &Finding::code), 0);
}

TEST(JobSettings, AContainersLimitsWarnOnlyWhereJobsNeedMore) {
  Host host = live_machine();
  environment_of(host) = {
      .shared_memory = gibibytes(1), .memlock_limit = kibibytes(64), .rdma_device_files = true};
  EXPECT_EQ(state_of(host), "");
  host = with_rdma(host);
  EXPECT_EQ(state_of(host), "warn memlock-limit");
  environment_of(host).rdma_device_files = false;
  environment_of(host).shared_memory = mebibytes(64);
  EXPECT_EQ(state_of(host), "warn rdma-devices-missing; warn small-shm");
  host.gpus.resize(1);
  EXPECT_EQ(state_of(host), "info rdma-devices-missing; info small-shm");
}

TEST(RdmaState, EitherWayOfGpuDirectSuffices) {
  Host host = with_rdma(live_machine());
  host.health = {.peer_memory_module = false, .dma_buf = true};
  EXPECT_EQ(state_of(host), "");
  host.health.value().dma_buf.reset();
  EXPECT_EQ(state_of(host), "");
  host.health.value().dma_buf = false;
  EXPECT_EQ(state_of(host), "warn no-gpudirect-rdma");
}

TEST(RdmaState, AFarNicIsInformationAndNormalOnGrace) {
  Host host = live_machine();
  add_rdma_nic(host, 0);
  add_rdma_nic(host, 1).ports = {{.infiniband = true}};
  EXPECT_EQ(state_of(host), "info far-nic 2 3");
  for (Gpu& one : host.gpus) one.c2c = {10};
  EXPECT_EQ(state_of(host), "");
  const Host matrix{.numa_nodes = {{.cpus = {{0}}}},
                    .gpus = {Gpu{}},
                    .nics = {{.name = "NIC0", .rdma = true, .classes = {{GpuIndex{0}, PcieClass::sys}}}}};
  EXPECT_EQ(state_of(matrix), "");
}

TEST(RdmaState, APortIsComparedWithSimilarOnes) {
  Host host = with_rdma(with_rdma(live_machine()));
  NicPort& port = host.nics[2].ports[0];
  port = {1, PortState::active, true, Bandwidth{12.5}, 4};
  EXPECT_EQ(state_of(host), "warn nic-port-degraded");
  EXPECT_EQ(first_blamed_part(snapshot_of(host)), "mlx5_2");
  port = {1, PortState::active, true, Bandwidth{6.25}, 1};
  EXPECT_EQ(state_of(host), "fail nic-port-degraded");
  port = {1, PortState::waiting, true};
  EXPECT_EQ(state_of(host), "warn nic-port-degraded");
  port = {1, PortState::active, false, Bandwidth{3.125}, 1};
  EXPECT_EQ(state_of(host), "");
}

TEST(RdmaState, APortThatIsDownCountsOnlyIfAGpuNeedsIt) {
  Host host = with_rdma(live_machine());
  add_rdma_nic(host, 0);
  host.nics[0].ports = {{.infiniband = true}};
  EXPECT_EQ(state_of(host), "");
  std::swap(host.nics[0].ports, host.nics[1].ports);
  EXPECT_EQ(state_of(host), "fail nic-port-degraded");
}

TEST(RdmaState, InAClusterPortsThatAreDownCountEvenIfMostAre) {
  Host host = with_rdma(live_machine());
  for (Nic& nic : host.nics | std::views::drop(1)) nic.ports = {{.infiniband = true}};
  const auto warnings_among = [&](std::size_t hosts) {
    const Result result{.hosts = std::vector(hosts, host), .ending = Ending::complete};
    return std::ranges::count(judge(result, {}).findings, Code::nic_port_degraded, &Finding::code);
  };
  EXPECT_EQ(warnings_among(1), 0);
  EXPECT_GT(warnings_among(2), 0);
}

Result like_hosts(int count) {
  Result result{.ending = Ending::complete};
  for (int number = 0; number < count; ++number) {
    result.hosts.push_back(with_rdma(with_nvswitch(live_machine())));
    result.hosts.back().name = "n" + std::to_string(number);
    result.hosts.back().driver_version = "580.65";
  }
  return result;
}

TEST(OddHosts, EachDifferenceNamesItsHost) {
  Result result = like_hosts(7);
  EXPECT_EQ(state_of(result), "");
  result.hosts[1].driver_version = "570.86";
  result.hosts[2].gpus.pop_back();
  for (Gpu& one : result.hosts[3].gpus) one.nvlinks[0].count = 14;
  for (Gpu& one : result.hosts[4].gpus) one.pcie_maximum.generation = 3;
  for (Nic& nic : result.hosts[5].nics) nic.ports[0].rate = Bandwidth{12.5};
  std::string named;
  for (const Finding& finding : judge(result).findings) {
    if (finding.code == Code::host_differs && finding.severity == Severity::warn)
      named += finding.parts.at(0).id;
  }
  EXPECT_EQ(named, "n1n2n3n4n5");
}

TEST(OddHosts, AnotherModelOrASmallerGrantIsNoDifference) {
  Result result = like_hosts(4);
  result.hosts[0].driver_version = "470.256";
  for (Gpu& one : result.hosts[0].gpus) one.name = "Older card";
  result.hosts[1].health.value().strays = {
      {result.hosts[1].gpus.back().bus_id.value(), "nvidia", true, true}};
  result.hosts[1].gpus.pop_back();
  EXPECT_EQ(state_of(result), "");
}

TEST(OddHosts, ASettingOfAllHostsIsSaidOnce) {
  Result result = like_hosts(3);
  for (Host& host : result.hosts) environment_of(host).shared_memory = mebibytes(64);
  EXPECT_EQ(state_of(result), "warn small-shm");
  EXPECT_EQ(judge(result).findings.at(0).hosts.size(), 3U);
}

}  // namespace
}  // namespace gpulink::test
