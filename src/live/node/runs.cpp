#include "live/node/runs.hpp"

#include <algorithm>

#include "core/model/state/driver_fault.hpp"
#include "live/node/burn_in.hpp"
#include "live/node/check_plan.hpp"
#include "live/node/retest.hpp"

namespace gpulink {
namespace {

using namespace std::chrono_literals;

/// The times are short: a link that is still asleep, or that was disturbed, looks slow and is retested.
constexpr Sampling screening{.time_limit = 8ms, .warm_up = 2ms, .screening = true};

/// Where NVML does not start on a machine that has GPUs, that is the machine's verdict.
RunOutcome perform_for_verdict(const RunOptions& options, LiveRun::Work work,
                               const std::function<void(LiveRun&)>& steps) {
  try {
    return LiveRun::perform(options, work, steps);
  } catch (const Error& error) {
    if (!error.driver_error() || error.driver_error().value().library != DriverLibrary::nvml) throw;
    const Host host = discover_without_gpus(error);
    if (!driver_fault_of(host)) throw;
    return Recorder::record(options, [&](Recorder& recorder) {
      recorder.start({host}, {});
      throw Error(error);
    });
  }
}

}  // namespace

RunOutcome run_sweeps(const RunOptions& options, const std::vector<Sweep>& sweeps, const Sampling& sampling) {
  const bool many_streams = std::ranges::count(sweeps, Mode::all_to_all, &Sweep::mode) > 0;
  const auto planner = [&](const Host& host, const std::vector<Endpoint>& gpus) {
    Plan whole;
    for (const Sweep& sweep : sweeps) {
      Plan plan = plan_sweep(host, gpus, sweep);
      std::ranges::move(plan.schedule, std::back_inserter(whole.schedule));
      std::ranges::move(plan.notes, std::back_inserter(whole.notes));
    }
    if (whole.schedule.empty()) throw nothing_to_sweep();
    return whole;
  };
  return LiveRun::perform(options,
                          many_streams ? LiveRun::Work::measure_many_streams : LiveRun::Work::measure,
                          [&](LiveRun& run) {
                            run.measure(run.open(planner), sampling, 1);
                            retest_congested_flows(run, sampling);
                          });
}

RunOutcome run_check(const RunOptions& options) {
  return perform_for_verdict(options, LiveRun::Work::measure, [&](LiveRun& run) {
    const Schedule schedule = run.open(plan_check);
    run.measure(schedule, screening, 1);
    retest_doubtful_routes(run, options.floors);
    if (options.burn_in > Seconds{}) burn_in(run, schedule, options.burn_in);
  });
}

RunOutcome run_snapshot(const RunOptions& options) {
  return perform_for_verdict(options, LiveRun::Work::discover, [](LiveRun& run) { run.snapshot(); });
}

}  // namespace gpulink
