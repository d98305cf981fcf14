#include "output/surface.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "elements/reference.hpp"

namespace app {
namespace {

/// A face's corner nodes in ascending order, which its two elements agree on.
using Corners = std::array<Id, 4>;

Corners corners_of(const Model& model, Face face) {
  const Element& element = model.elements[face.element];
  const std::span<const Id> nodes = model.nodes_of(element);
  Corners corners;
  corners.fill(std::numeric_limits<Id>::max());
  std::ranges::transform(reference(element.type).shape.faces[face.face], corners.begin(),
                         [&](int a) { return nodes[a]; });
  for (const auto& [a, b] : {std::pair{0, 1}, {2, 3}, {0, 2}, {1, 3}, {1, 2}}) {  // a sorting network
    std::tie(corners[a], corners[b]) = std::pair(std::min(corners[a], corners[b]), std::max(corners[a], corners[b]));
  }
  return corners;
}

template <class Visit>
void for_each_face(const Model& model, Visit visit) {
  for (Id element = 0; element < std::ssize(model.elements); ++element) {
    if (traits(model.elements[element].type).family != Family::solid) continue;
    for (int face = 0; face < traits(model.elements[element].type).faces; ++face) visit(Face{element, face});
  }
}

}  // namespace

/// Faces are bucketed by their lowest node, so that each is compared with a few others only.
std::vector<Face> outer_faces(const Model& model) {
  std::vector<Index> starts(model.nodes.size() + 1);
  for_each_face(model, [&](Face face) { ++starts[corners_of(model, face).front()]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Face> buckets(starts.back());
  for_each_face(model, [&](Face face) { buckets[--starts[corners_of(model, face).front()]] = face; });

  std::vector<Face> outer;
  using Keyed = std::pair<Corners, Face>;
  std::vector<Keyed> bucket;
  for (std::size_t node = 0; node < model.nodes.size(); ++node) {
    bucket.clear();
    for (Index k = starts[node]; k < starts[node + 1]; ++k)
      bucket.emplace_back(corners_of(model, buckets[k]), buckets[k]);
    std::ranges::sort(bucket, {}, &Keyed::first);
    for (std::size_t k = 0; k < bucket.size(); ++k) {
      const auto same_as = [&](std::size_t other) {
        return other < bucket.size() && bucket[other].first == bucket[k].first;
      };
      if (!same_as(k - 1) && !same_as(k + 1)) outer.push_back(bucket[k].second);
    }
  }
  return outer;
}

}  // namespace app
