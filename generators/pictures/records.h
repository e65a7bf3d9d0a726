// Reads the structs of abi/picture_records.h.
#pragma once

#include "abi/picture_records.h"
#include "generators/resample/gather.h"

namespace halokern::gen::pictures {

using namespace detail::pictures;

// Halide wants bounds on an index that came from a record. Nothing is done with them.
inline Expr as_offset(const Expr& value) { return Gather::as_index(value); }

// The record at `index`, which a schedule keeps in registers for each `item`.
template <class Struct>
class Record {
 public:
  Record(const Signature& in, Var item, const Expr& index) : item_(std::move(item)) {
    words(word, item_) = in.dense(
        Halide::Int(32), 1, "records")(as_offset(index * int{sizeof(Struct) / sizeof(int)} + word));
  }

  // As in record[record.fields.table.pitch], or for an array record(fields.fill, channel).
  Expr operator[](const int& field) const { return at(field, 0); }
  Expr at(const int& field, const Expr& further) const {
    return words(static_cast<int>(&field - reinterpret_cast<const int*>(&fields)) + further, item_);
  }

  static constexpr Struct fields = {};
  Var word{"word"};
  Func words{"record"};

 private:
  Var item_;
};

// One table, among all those of a call.
class TableReader {
 public:
  template <class Struct>
  TableReader(ImageParam scratch, const Record<Struct>& record, const Table& table)
      : pairs(record[table.pairs]),
        bits(record[table.bits]),
        scratch_(std::move(scratch)),
        start_(record[table.start]),
        pitch_(record[table.pitch]) {}

  Expr first(const Expr& o) const { return row(o, 0); }
  // `half` is 0 for the low 16 bits.
  Expr weights(const Expr& o, const Expr& pair, const Expr& half) const {
    return row(o, 1 + 2 * pair + half);
  }

  Expr pairs, bits;

 private:
  Expr row(const Expr& o, const Expr& index) const {
    return scratch_(as_offset(start_ + index * pitch_ + o));
  }

  ImageParam scratch_;
  Expr start_, pitch_;
};

// All of memory, as bytes or as aligned words.
class Memory {
 public:
  Memory(const Signature& in, const Halide::Type& type, const std::string& name)
      : all_(in.dense(type, 2, name)) {
    all_.dim(1).set_stride((1 << kAddressBits) / type.bytes());
  }

  Expr operator()(const Expr& low, const Expr& high) const {
    return all_(as_offset(low), as_offset(high));
  }

 private:
  ImageParam all_;
};

}  // namespace halokern::gen::pictures
