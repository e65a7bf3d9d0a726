#include "compiler/forms.h"

#include <nlohmann/json.hpp>
#include <sstream>

namespace halokern::gen {
namespace {

const std::map<Layout, std::string> kLayouts = {
    {Layout::None, "none"},           {Layout::Strided, "strided"},
    {Layout::Dense, "dense"},         {Layout::Scattered, "scattered"},
    {Layout::Reduced, "reduced"},     {Layout::Weighted, "weighted"},
    {Layout::Tiled, "tiled"},         {Layout::Aligned, "aligned"},
    {Layout::Unaligned, "unaligned"}, {Layout::Compensated, "compensated"},
    {Layout::Rows, "rows"},           {Layout::AlignedRows, "aligned_rows"},
    {Layout::Channels, "channels"},   {Layout::AlignedChannels, "aligned_channels"},
    {Layout::Pairs, "pairs"},         {Layout::Interleaved, "interleaved"},
    {Layout::RowsVnni, "rows_vnni"},
};

// `form` with `key` set to each thing that `value` stands for.
std::vector<Form> with(const Form& form, const std::string& key, const Json& value,
                       const Family& family) {
  std::vector<Form> forms;
  auto add = [&]() -> Form& { return forms.emplace_back(form); };
  if (key == "axes") add().axes = value;
  if (key == "taps") add().taps = value;
  if (key == "factor") add().factor = value;
  if (key == "asymmetric") add().asymmetric = value;
  if (key == "load" && value == "strided") add().strided_load = true;
  if (key == "store" && value == "strided") add().strided_store = true;
  for (const auto& [layout, name] : kLayouts) {
    if (key == "layout" && value == name) add().layout = layout;
  }
  for (const Filter* filter : family.filters) {
    const bool is_meant = value == filter->name || value == "any" ||
                          (value == "antialiasing" && filter->antialiases());
    if (key == "filter" && is_meant) add().filter = filter;
  }
  for (const Epilogue* epilogue : family.epilogues) {
    if (key == "epilogue" && value == epilogue->name) add().epilogue = epilogue;
  }
  if (forms.empty()) throw std::runtime_error("no form has the " + key + " " + value.dump());
  return forms;
}

template <class Row>
std::string address_in(const std::string& array, const std::vector<const Row*>& rows,
                       const Row* row) {
  if (row == nullptr) return "nullptr";
  const auto index = std::find(rows.begin(), rows.end(), row) - rows.begin();
  return "&" + array + "[" + std::to_string(index) + "]";
}

}  // namespace

std::vector<Form> forms_of(const Json& pattern, const Family& family) {
  std::vector<Form> forms(1);
  for (const auto& [key, values] : pattern.items()) {
    std::vector<Form> longer;
    for (const Form& form : forms) {
      for (const Json& value : values) {  // a single value iterates over itself
        const std::vector<Form> more = with(form, key, value, family);
        longer.insert(longer.end(), more.begin(), more.end());
      }
    }
    forms = std::move(longer);
  }
  return forms;
}

std::string name_of(const Form& form) {
  std::ostringstream name;
  const std::string layout = form.layout == Layout::None ? "" : "_" + kLayouts.at(form.layout);
  if (form.filter != nullptr) name << "_" << form.filter->name;
  form.factor > 0 ? name << "_x" << form.factor : name << layout;
  if (form.taps > 0) name << "_" << form.taps << "taps";
  if (form.axes > 0) name << "_" << form.axes << "d";
  if (form.factor > 0) name << layout;
  if (form.asymmetric) name << "_asymmetric";
  if (form.strided_load) name << "_strided_load";
  if (form.strided_store) name << "_strided_store";
  if (form.epilogue != nullptr) name << "_" << form.epilogue->name;
  return name.str().substr(1);
}

std::string source_of(const Form& form, const Family& family) {
  std::ostringstream text;
  text << std::boolalpha << "{Layout::" << camel_case(kLayouts.at(form.layout)) << ", " << form.axes
       << ", " << form.taps << ", " << form.factor << ", "
       << address_in("kFilters", family.filters, form.filter) << ", " << form.strided_load << ", "
       << form.strided_store << ", "
       << address_in(family.epilogue_table, family.epilogues, form.epilogue) << ", "
       << form.asymmetric << "}";
  return text.str();
}

std::string camel_case(const std::string& name) {
  std::string result;
  for (std::string word : Halide::Internal::split_string(name, "_")) {
    word.front() = static_cast<char>(std::toupper(word.front()));
    result += word;
  }
  return result;
}

}  // namespace halokern::gen
