#include "image/unpack/layer_writer.h"

#include <random>

#include <gtest/gtest.h>

#include "base/path.h"
#include "image/tree_copy.h"
#include "support/temporary_directory.h"

namespace redoubt::image {
namespace {

// Each path, with what it is and its owner.
using Listing = std::map<std::string, std::string>;

void list_into(Listing& listing, const LayerStack& stack, const std::string& path = {}) {
  const Strings names = stack.names().value();
  for (const std::string& name : names) {
    const LayerEntry entry = stack.find(name).value().value_or(LayerStack::Found()).entry;
    const bool is_directory = entry.kind == LayerEntry::Kind::kDirectory;
    listing[join_path(path, name)] =
        concat(is_directory ? "d" : stack.read(name).value(), entry.uid);
    if (is_directory) list_into(listing, stack.subdirectory(name).value(), join_path(path, name));
  }
}

Listing listing_of(const LayerStack& stack) {
  Listing listing;
  list_into(listing, stack);
  return listing;
}

// Writes random layers, beside a model of what they add up to.
class RandomLayers {
 public:
  explicit RandomLayers(unsigned seed) : random_(seed) {}

  LayerStack add_layer(const LayerStack& lower) {
    const Directory tree = begin();
    UnpackBudget budget(kMiB, tree);
    LayerWriter writer(tree, LowerFiles::of(lower), budget);
    for (int i = 0; i < 2; ++i) delete_something(writer);
    for (int i = 0; i < 5; ++i) add_something(writer);
    const LayerMarks marks = writer.finish();
    EXPECT_TRUE(put_whiteouts(tree, lower, marks));
    return finish(marks.owners, lower);
  }

  LayerStack flatten(const LayerStack& whole, const LayerStack& base) {
    return finish(copy_stack(whole, begin(), {.base = base}).value(), base);
  }

  const Listing& model() const { return model_; }

 private:
  Directory begin() { return top_.make_subdirectory(concat(++count_, "/", kTreeName)).value(); }

  LayerStack finish(const OwnerList& owners, const LayerStack& lower) const {
    EXPECT_TRUE(top_.create(concat(count_, "/", kOwnersName), format_owners(owners)));
    LayerStack stack;
    EXPECT_TRUE(stack.add_stored(top_.subdirectory(concat(count_)).value()));
    stack.add_stack(lower);
    return stack;
  }

  std::string some_directory() {
    Strings found = {""};
    for (const auto& [path, what] : model_) {
      if (what[0] == 'd') found.push_back(path);
    }
    return found[random_() % found.size()];
  }

  std::string some_name() { return concat(random_() % 3); }

  void forget_beneath(const std::string& path) {
    std::erase_if(
        model_, [&](const auto& one) { return path.empty() || one.first.starts_with(path + "/"); });
  }

  static void write(LayerWriter& writer, const LayerEntry& entry, std::string_view content = {}) {
    EXPECT_TRUE(writer.add(entry, [&] { return FilePiece{std::exchange(content, "")}; }));
  }

  // Only at the top and one level down, and never above an earlier mark of the layer, whose
  // directory the layer has brought.
  void delete_something(LayerWriter& writer) {
    const std::string directory = count_ % 2 == 0 ? "" : some_name();
    if (!directory.empty() && (!model_.contains(directory) || model_[directory][0] != 'd')) return;
    const bool is_opaque = random_() % 4 == 0;
    const std::string name = is_opaque ? "" : some_name();
    write(writer, {.kind = LayerEntry::Kind::kFile,
                   .path = join_path(directory, is_opaque ? ".wh..wh..opq" : ".wh." + name)});
    forget_beneath(join_path(directory, name));
    if (!is_opaque) model_.erase(join_path(directory, name));
  }

  void add_something(LayerWriter& writer) {
    const std::string directory = some_directory();
    LayerEntry entry{.path = join_path(directory, some_name()), .mode = 0755};
    entry.uid = static_cast<uint32_t>(random_() % 3);
    const std::string content = random_() % 3 == 0 ? concat("f", count_, "-") : "";
    entry.kind = content.empty() ? LayerEntry::Kind::kDirectory : LayerEntry::Kind::kFile;
    entry.size = content.size();
    write(writer, entry, content);
    if (!content.empty()) forget_beneath(entry.path);
    model_[entry.path] = concat(content.empty() ? "d" : content, entry.uid);
  }

  TemporaryDirectory top_;
  std::mt19937 random_;
  size_t count_ = 0;
  Listing model_;
};

TEST(StackedLayers, AddUpAsTheirEntriesDoAndSoDoFlattenedOnes) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    RandomLayers layers(seed);
    std::vector<LayerStack> stacks(1);
    for (int i = 0; i < 7; ++i) {
      stacks.push_back(layers.add_layer(stacks.back()));
      ASSERT_EQ(listing_of(stacks.back()), layers.model()) << seed;
    }
    for (const size_t base : {0, 2, 5})
      ASSERT_EQ(listing_of(layers.flatten(stacks.back(), stacks[base])), layers.model()) << seed;
  }
}

}  // namespace
}  // namespace redoubt::image
