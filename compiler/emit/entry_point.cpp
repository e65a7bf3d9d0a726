#include "compiler/emit/entry_point.h"

namespace halokern::gen {

using namespace Halide;
using namespace Halide::Internal;

LoweredFunc taking_addresses(const LoweredFunc& function) {
  auto element = [](Type type, const std::string& array, int index) -> Expr {
    const Type stored = type.is_handle() ? UInt(64) : type.is_bool() ? UInt(8) : type;
    const Expr value = Load::make(stored, array, index, {}, {}, const_true(), {});
    return type.is_handle() ? reinterpret(type, value) : type.is_bool() ? value != 0 : value;
  };
  Stmt body = function.body;
  for (int i = 0; i < static_cast<int>(function.args.size()); ++i) {
    const LoweredArgument& argument = function.args[i];
    const std::string address = argument.name + (argument.is_buffer() ? ".buffer" : ".address");
    if (argument.is_scalar())
      body = LetStmt::make(argument.name, element(argument.type, address, 0), body);
    const Type pointer = argument.is_buffer() ? type_of<halide_buffer_t*>() : Handle();
    body = LetStmt::make(address, element(pointer, "addresses", i), body);
  }
  const std::vector<Argument> addresses = {{"addresses", Argument::InputScalar, Handle(), 0, {}}};
  return {function.name, addresses, body, LinkageType::External};
}

}  // namespace halokern::gen
