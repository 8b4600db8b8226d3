#include "cli/perform.hpp"

#include "cli/console.hpp"
#include "cli/progress_bar.hpp"
#include "core/model/pinned_nic.hpp"
#include "live/cluster/coordinator/coordinator.hpp"
#include "live/node/runs.hpp"
#include "live/nvidia/nccl.hpp"
#include "live/nvidia/nccl_search.hpp"
#include "live/os/environment.hpp"
#include "live/os/process/stop_signals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

namespace gpulink {
namespace {

std::optional<std::string> signal_in_words() {
  const auto signal = StopSignals::received();
  return signal ? std::optional(fmt::format("it got signal {}", *signal)) : std::nullopt;
}

RunOutcome run_here(const RunOptions& options, const JobRequest& request) {
  if (request.task == JobRequest::Task::sweep) return run_sweeps(options, request.sweeps, request.sampling);
  return request.task == JobRequest::Task::check ? run_check(options) : run_snapshot(options);
}

void refuse_without_ranks(const Performance& performance) {
  const JobRequest& request = performance.request;
  std::string flag = request.paths.empty() ? "" : fmt::format("--path {}", name(request.paths.front()));
  if (request.nic && !request.nccl && request.collectives.empty()) flag = "--nic " + *request.nic;
  if (request.read_racks) flag = "--racks FILE";
  if (request.host_memory) flag = "--host";
  if (flag.empty()) return;
  throw Error(Failure::bad_input, flag + " needs two or more ranks",
              fmt::format("Start them like this: mpirun -n 2 gpulink {} {}. Under torchrun, Kubernetes or "
                          "srun without MPI, add --cluster.",
                          performance.options.command, flag));
}

void refuse_foreign_paths(const JobRequest& request) {
  for (const Path path : request.paths) {
    if (path == Path::nccl || is_tcp(path) == request.cluster.has_value()) continue;
    throw Error(Failure::bad_input,
                fmt::format("--path {} needs {}", name(path), request.cluster ? "MPI" : "--cluster"),
                request.cluster ? "With --cluster, use --path nccl or tcp-staged."
                                : "With MPI, use --path cuda-aware, mpi-staged or nccl.");
  }
}

/// Empty without --cluster, and for a job of one rank.
std::optional<MeetingPlace> meeting_place_for(const RunFlags& flags, Seconds timeout) {
  if (!flags.cluster) {
    if (!flags.cluster_port && !flags.join_timeout) return std::nullopt;
    throw Error(Failure::bad_input,
                fmt::format("{} needs --cluster", flags.cluster_port ? "--cluster-port" : "--join-timeout"));
  }
  MeetingPlace place = read_meeting_place(flags.cluster_port);
  if (place.size == 1) return std::nullopt;
  place.patience = flags.join_timeout ? Seconds{*flags.join_timeout} : time_to_join(timeout, place.size);
  return place;
}

/// Prints the Error that `work` may throw.
int status_after(const std::function<int()>& work) try { return work(); } catch (const Error& error) {
  print_error(error);
  return static_cast<int>(error.failure());
}

class Run {
 public:
  Run(Performance& performance, std::optional<double> max_time) : performance_(performance) {
    performance_.options.on_message = print_message;
    performance_.options.reason_to_stop = [this, max_time, start = WallClock::now()] {
      out_of_time_ = max_time && WallClock::now() - start > Seconds{*max_time};
      return out_of_time_ ? "the time given by --max-time was up" : signal_in_words();
    };
  }

  int alone() {
    return finished([&] {
      return conclude(under_progress_bar(
          [&](const RunOptions& options) { return run_here(options, performance_.request); }));
    });
  }

  int as_rank(RankProcess& process) {
    if (process.rank() != Rank{0}) {
      // These ranks exit with 0. If one failed, the launcher would kill rank 0 before it had printed.
      return status_after([&] {
        process.serve(signal_in_words);
        return 0;
      });
    }
    EndJob ending;
    ending.status = status_after([&] {
      return finished([&] {
        if (process.size() == 1) refuse_without_ranks(performance_);
        const RunOutcome outcome = under_progress_bar(
            [&](const RunOptions& options) { return coordinate(process, options, performance_.request); });
        ending.abort = left_requests_open(outcome.result);
        return conclude(outcome);
      });
    });
    process.end_job(ending);
    return ending.status;
  }

 private:
  int finished(const std::function<int()>& work) const {
    const int status = status_after(work);
    performance_.finish();
    return status;
  }
  RunOutcome under_progress_bar(const std::function<RunOutcome(const RunOptions&)>& run) const {
    ProgressBar bar;
    RunOptions options = performance_.options;
    options.on_progress = [&](const Progress& progress) { bar.show(progress); };
    return run(options);
  }

  int conclude(const RunOutcome& outcome) const {
    const Result& result = outcome.result;
    if (!result.hosts.empty()) performance_.show(result);
    if (outcome.error) print_error(*outcome.error);
    if (result.ending == Ending::interrupted) {
      const bool resumable = performance_.options.output && !result.hosts.empty();
      print_message(fmt::format("{} The measurements made so far are kept ({}){}.", result.stop.value().cause,
                                result.cells.size() + result.nccl_trials.size(),
                                resumable ? ", and --resume continues the run" : ""));
      if (!out_of_time_) return 128 + StopSignals::received().value_or(SIGTERM);
      if (result.hosts.empty()) return static_cast<int>(Failure::unavailable);
    }
    return performance_.status(outcome);
  }

  Performance& performance_;
  bool out_of_time_ = false;
};

/// For a process that no launcher joins to others.
void prepare_single_process(const RunFlags& flags, Performance& performance) {
  performance.request.confined = true;
  refuse_without_ranks(performance);
  if (const auto note = note_on_ignored_ranks(); note && !flags.alone && !flags.cluster)
    performance.options.notes.push_back(*note);
}

void refuse_bad_combinations(const JobRequest& request) {
  refuse_foreign_paths(request);
  if (request.host_memory && !request.paths.empty())
    throw Error(Failure::bad_input, "--path cannot be used with --host, which always uses plain MPI or TCP",
                "Leave out --path or --host.");
  if (request.nic && !pinned_nic(request.nic) && request.task != JobRequest::Task::check) {
    throw Error(Failure::bad_input, fmt::format("--nic {}: `measure` uses one NIC at a time", *request.nic),
                "Name one NIC, or use `gpulink check`, which tests each in turn.");
  }
}

/// Null when srun has no MPI plugin and MPI did not start. It is still tried there, because an MPI that links
/// to Slurm's own PMI library needs no plugin.
std::unique_ptr<RankProcess> join_job(const Performance& performance, const std::optional<Launch>& launch,
                                      const std::optional<MeetingPlace>& meeting) {
  const JobRequest& request = performance.request;
  prepare_for_nccl(meeting || std::ranges::count(request.paths, Path::nccl) > 0);
  const Start start{.settings = performance.as_given,
                    .nic = pinned_nic(request.nic),
                    .timeout = performance.options.timeout,
                    .meeting = meeting};
  try {
    return std::make_unique<RankProcess>(launch, start, signal_in_words);
  } catch (const Error& error) {
    const bool has_plugin = environment_variable("PMIX_RANK") || environment_variable("PMI_RANK");
    const bool may_lack_mpi = launch && launch->launcher == "srun" && !has_plugin;
    if (!may_lack_mpi || error.failure() != Failure::unavailable || StopSignals::received()) throw;
    print_message(fmt::format("MPI did not start: {}.", error.what()));
    return nullptr;
  }
}

}  // namespace

int perform(const RunFlags& flags, Performance performance) {
  const auto launch = flags.alone || flags.cluster ? std::nullopt : detect_launch();
  const auto meeting = meeting_place_for(flags, performance.options.timeout);
  JobRequest& request = performance.request;
  request.host_memory = flags.host;
  request.nic = flags.nic;
  request.confined = !launch || launch->confined;
  if (meeting) request.cluster = meeting->launcher;
  if (!launch && !meeting) prepare_single_process(flags, performance);
  refuse_bad_combinations(request);
  if (flags.nccl_library)
    set_environment_variable(nccl_variable, nccl_at(*flags.nccl_library, "--nccl-library"));
  performance.as_given["command"] = performance.options.command;

  const StopSignals signals;
  Run run(performance, flags.max_time);
  if (launch || meeting) {
    if (const auto process = join_job(performance, launch, meeting)) return run.as_rank(*process);
    prepare_single_process(flags, performance);
  }
  const bool needs_an_agent = request.nccl || !request.collectives.empty();
  return needs_an_agent ? run.as_rank(*join_job(performance, std::nullopt, std::nullopt)) : run.alone();
}

}  // namespace gpulink
