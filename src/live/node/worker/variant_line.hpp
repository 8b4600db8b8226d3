#pragma once

#include <string>
#include <variant>

#include "core/results/health_fields.hpp"
#include "live/node/worker/protocol.hpp"

namespace gpulink {

// The messages between gpulink's own processes, one line each.

template <typename Variant>
std::string variant_line(const Variant& message) {
  return json_line(
      Json::array({message.index(), std::visit([](const auto& kind) { return encode(kind); }, message)}));
}

template <typename Variant, std::size_t Kind = 0>
Variant decode_variant(const Json& message) {
  if constexpr (Kind + 1 < std::variant_size_v<Variant>) {
    if (message.at(0) != Kind) return decode_variant<Variant, Kind + 1>(message);
  }
  return decode<std::variant_alternative_t<Kind, Variant>>(message.at(1));
}

template <>
struct Codec<Failure> {
  static Json write(Failure failure) { return static_cast<int>(failure); }
  static Failure read(const Json& json) { return static_cast<Failure>(decode<int>(json)); }
};

void fields(auto visit, Failed& failed) {
  visit("failure", failed.failure);
  visit("cause", failed.cause);
  visit("remedy", failed.remedy);
  visit("driver_error", failed.driver_error);
}

void fields(auto visit, Sampling& sampling) {
  visit("repeats", sampling.repeats);
  visit("least_time", sampling.least_time);
  visit("time_limit", sampling.time_limit);
  visit("warm_up", sampling.warm_up);
  visit("always_warm", sampling.always_warm);
  visit("screening", sampling.screening);
  visit("keep_raw", sampling.keep_raw);
}

}  // namespace gpulink
