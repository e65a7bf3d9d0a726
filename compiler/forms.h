// Between a Form and its three spellings: in the manifest, in names, and in C++.
#pragma once

#include "compiler/json_file.h"
#include "schedules/kernel.h"

namespace halokern::gen {

// Each key of `pattern` has one value or a list, and the forms are all their combinations.
std::vector<Form> forms_of(const Json& pattern, const Family& family);
// As symbols and tuning tables have it.
std::string name_of(const Form& form);
std::string source_of(const Form& form, const Family& family);

// aligned_rows gives AlignedRows.
std::string camel_case(const std::string& name);

}  // namespace halokern::gen
