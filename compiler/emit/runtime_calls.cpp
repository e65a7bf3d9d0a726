#include "compiler/emit/runtime_calls.h"

#include <set>
#include <sstream>

#include "compiler/emit/deflate.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

std::string without_comments(const std::string& ptx) {
  std::istringstream lines(ptx);
  std::string result;
  for (std::string line; std::getline(lines, line);) {
    line = line.substr(0, line.find("//"));
    const size_t start = line.find_first_not_of(" \t");
    if (start != std::string::npos) result += line.substr(start) + "\n";
  }
  return result;
}

Expr call_with_context(Type type, const std::string& name, std::vector<Expr> arguments) {
  arguments.insert(arguments.begin(), Variable::make(type_of<void*>(), "__user_context"));
  return Call::make(type, name, arguments, Call::Extern);
}

class BindRuntimeCalls : public IRMutator {
 public:
  BindRuntimeCalls(const Module& module, std::string name, std::string directives)
      : module_(module), name_(std::move(name)), directives_(std::move(directives)) {}

  std::string ptx, deflated_ptx;

 private:
  using IRMutator::visit;

  Expr visit(const Call* call) override {
    // Buffers are always where the kernel needs them, and the launcher loads modules on demand.
    static const std::set<std::string> needless = {
        "halide_copy_to_device", "halide_copy_to_host", "halide_cuda_initialize_kernels",
        Call::buffer_set_device_dirty, Call::buffer_set_host_dirty};
    if (needless.count(call->name) != 0 || call->is_intrinsic(Call::register_destructor)) {
      return make_zero(call->type);
    }
    if (call->name == "halide_do_par_for") {
      return call_with_context(Int(32), "halokern_parallel_for", call->args);
    }
    if (call->name == "halokern_traffic") return call_with_context(call->type, call->name, {});
    if (call->name == "halide_cuda_run") return launch(call->args);
    return IRMutator::visit(call);
  }

  // Halide passes (state, entry, 3 block counts, 3 thread counts, shared bytes, sizes, arguments,
  // which are buffers).
  Expr launch(const std::vector<Expr>& run) {
    if (!ptx.empty()) throw std::runtime_error(name_ + " launches more than one CUDA kernel");
    for (const Buffer<>& buffer : module_.buffers()) {
      if (!ends_with(buffer.name(), "gpu_source_kernels")) continue;
      ptx = replace_all(without_comments(static_cast<const char*>(buffer.data())),
                        run[1].as<StringImm>()->value, "kernel");
      ptx = replace_all(ptx, ".entry kernel", ".entry " + name_);
      ptx.insert(ptx.find('{', ptx.find(".entry")), directives_);
    }
    deflated_ptx = deflate(ptx, Effort::Smallest);

    // The driver takes all parameters as one struct. Halide lists each buffer, and the address of
    // each scalar, and then a null.
    const std::vector<Expr>& listed = run[10].as<Call>()->args;
    std::vector<Expr> parameters;
    int bytes = 0;
    for (const Expr& entry : std::vector(listed.begin(), listed.end() - 1)) {
      const Expr value = entry.as<Variable>() != nullptr
                             ? Call::make(UInt(64), Call::buffer_get_device, {entry}, Call::Extern)
                             : entry.as<Call>()->args[0];
      const int size = value.type().bytes();
      parameters.push_back(value.type().is_bool() ? cast(UInt(8), value) : value);
      bytes = (bytes + size - 1) / size * size + size;
    }
    std::vector<Expr> arguments = {deflated_ptx, name_};
    arguments.insert(arguments.end(), run.begin() + 2, run.begin() + 9);
    arguments.push_back(Call::make(Handle(), Call::make_struct, parameters, Call::Intrinsic));
    arguments.emplace_back(bytes);
    return call_with_context(Int(32), "halokern_cuda_launch", arguments);
  }

  // Offloading wraps its calls in assertions, and defines a handle to the module's state.
  Stmt visit(const AssertStmt* /*assertion*/) override { return Evaluate::make(0); }

  Stmt visit(const LetStmt* let) override {
    return let->name == "cuda" ? mutate(let->body) : IRMutator::visit(let);
  }

  // Intermediates of run-time size live in memory that each thread keeps, not on the heap.
  Stmt visit(const Allocate* allocation) override {
    if (allocation->constant_allocation_size() > 0) return IRMutator::visit(allocation);
    const ScopedBinding<> binding(in_workspace_, allocation->name);
    Expr bytes = make_const(Int(64), allocation->type.bytes());
    for (const Expr& extent : allocation->extents) bytes *= extent;
    bytes += allocation->padding * allocation->type.bytes();

    Expr memory = call_with_context(Handle(), "halokern_workspace", {workspace_slots_++, bytes});
    Expr obtained = reinterpret(UInt(64), Variable::make(Handle(), allocation->name)) != 0;
    return LetStmt::make(allocation->name, memory,
                         IfThenElse::make(obtained, mutate(allocation->body)));
  }

  Stmt visit(const Free* free) override {
    return in_workspace_.contains(free->name) ? Evaluate::make(0) : free;
  }

  const Module& module_;
  std::string name_;
  std::string directives_;
  Scope<> in_workspace_;
  int workspace_slots_ = 0;
};

}  // namespace

BoundFunction bind_runtime_calls(const Module& module, const Stmt& body, const std::string& name,
                                 const std::string& directives) {
  BindRuntimeCalls binder(module, name, directives);
  Stmt bound = binder.mutate(body);
  return {bound, binder.ptx, binder.deflated_ptx};
}

LoweredFunc loader_of(const std::string& deflated_ptx, const std::string& name) {
  const std::vector<Argument> call = {
      {"__user_context", Argument::InputScalar, type_of<void*>(), 0, {}}};
  return {name + "_load", call,
          Evaluate::make(call_with_context(Int(32), "halokern_cuda_load", {deflated_ptx, name})),
          LinkageType::External};
}

}  // namespace halokern::gen
