// Plain and conditional writes, batches and transactions.
#include <cstdint>
#include <memory>
#include <optional>
#include <thread>

#include "bindings/python/native/loads.h"
#include "bindings/python/native/module.h"
#include "bindings/python/native/receipt.h"

namespace winnow::python {
namespace {

using SharedBatch = CopyOnWrite<WriteBatch>;

void DefineBatch(py::module_& module) {
  py::class_<SharedBatch>(module, "Batch")
      .def(py::init())
      .def("put", [](SharedBatch& self, const Bytes& key, const Bytes& value,
                     Seconds ttl) { self.Edit().Put(key.view(), value.view(), DurationOf(ttl)); })
      .def("put_until",
           [](SharedBatch& self, const Bytes& key, const Bytes& value, int64_t micros) {
             self.Edit().PutUntil(key.view(), value.view(), absl::FromUnixMicros(micros));
           })
      .def("delete", [](SharedBatch& self, const Bytes& key) { self.Edit().Delete(key.view()); })
      .def("delete_range",
           [](SharedBatch& self, const Bytes& start, const Bytes& stop) {
             self.Edit().DeleteRange(start.view(), stop.view());
           })
      .def("delete_prefix",
           [](SharedBatch& self, const Bytes& prefix) { self.Edit().DeletePrefix(prefix.view()); })
      .def("add", [](SharedBatch& self, const Bytes& key,
                     int64_t delta) { self.Edit().Add(key.view(), delta); })
      .def("expect",
           [](SharedBatch& self, const Bytes& key, const std::optional<Bytes>& value) {
             self.Edit().Expect(key.view(), ViewOrAbsent(value));
           })
      .def("clear", [](SharedBatch& self) { self.Edit().Clear(); })
      .def("count", [](const SharedBatch& self) { return self.get().count(); })
      .def("size_bytes", [](const SharedBatch& self) { return self.get().size_bytes(); });
}

// Python can keep this for longer than the engine's transaction lives, and hand it to any thread.
struct TransactionHandle {
  Transaction& Get() const {
    if (transaction == nullptr) {
      Raise(absl::FailedPreconditionError("a transaction lasts only until its body returns"));
    }
    if (thread != std::this_thread::get_id()) {
      Raise(absl::FailedPreconditionError("a transaction is for the thread that runs its body"));
    }
    return *transaction;
  }

  Transaction* transaction = nullptr;
  std::thread::id thread = std::this_thread::get_id();
};

void DefineTransaction(py::module_& module) {
  using Handle = TransactionHandle;
  py::class_<Handle>(module, "Transaction")
      .def("get",
           [](const Handle& self, const Bytes& key) {
             Transaction& transaction = self.Get();
             return ToBytesOrNone(Await([&] { return transaction.Get(key.view()); }));
           })
      .def("put", [](const Handle& self, const Bytes& key, const Bytes& value,
                     Seconds ttl) { self.Get().Put(key.view(), value.view(), DurationOf(ttl)); })
      .def("delete", [](const Handle& self, const Bytes& key) { self.Get().Delete(key.view()); })
      .def("add", [](const Handle& self, const Bytes& key, int64_t delta) {
        self.Get().Add(key.view(), delta);
      });
}

void Transact(const Source& source, py::handle body, py::handle options) {
  const WriteOptions write_options = WriteOptionsOf(options);
  const py::object argument = py::cast(TransactionHandle());
  auto& handle = argument.cast<TransactionHandle&>();
  // The body's exception stays set on this thread until the engine has returned.
  bool body_raised = false;
  absl::Status status;
  {
    ReleasedGil released;
    const auto run = [&](Transaction& transaction) {
      released.Suspend([&] {
        handle.transaction = &transaction;
        PyObject* result = PyObject_CallOneArg(body.ptr(), argument.ptr());
        handle.transaction = nullptr;
        body_raised = result == nullptr;
        Py_XDECREF(result);
      });
      return body_raised ? absl::CancelledError() : absl::OkStatus();
    };
    status = source.db->Transact(run, write_options);
  }
  if (body_raised) throw py::error_already_set();
  Check(status);
}

// Calls `write(DB&, const WriteOptions&)` without the GIL.
template <typename Write>
auto AwaitWrite(const Source& source, py::handle options, const Write& write) {
  const WriteOptions write_options = WriteOptionsOf(options);
  return Await([&] { return write(*source.db, write_options); });
}

void Put(const Source& source, const Bytes& key, const Bytes& value, py::handle options) {
  AwaitWrite(source, options,
             [&](DB& db, const auto& how) { return db.Put(key.view(), value.view(), how); });
}

void Write(const Source& source, const SharedBatch& batch, py::handle options) {
  const auto changes = batch.Share();
  AwaitWrite(source, options, [&](DB& db, const auto& how) { return db.Write(*changes, how); });
}

bool WriteIf(const Source& source, const SharedBatch& batch, py::handle options) {
  const auto changes = batch.Share();
  return AwaitWrite(source, options,
                    [&](DB& db, const auto& how) { return db.WriteIf(*changes, how); });
}

// A key that another thread has given another value meanwhile stays.
Receipt::Remove RemoverOf(const Source& source, const Bytes& value) {
  return [db = source.db.get(),
          put = std::string(value.view())](std::span<const std::string_view> keys) {
    absl::Status status;
    for (const std::string_view key : keys)
      status.Update(db->CompareAndSwap(key, put, std::nullopt).status());
    return status;
  };
}

bool PutIfAbsent(const Source& source, const Bytes& key, const Bytes& value, py::handle options,
                 py::list receipts) {
  const std::string_view view = key.view();
  const uint8_t was_put = AwaitWrite(source, options, [&](DB& db, const auto& how) {
    return db.PutIfAbsent(view, value.view(), how);
  });
  if (was_put == 0) return false;
  const auto keys = std::make_shared<ViewList>();
  keys->AddCopy(view);
  Receipt::Leave(receipts, keys, {was_put}, RemoverOf(source, value));
  return true;
}

py::object PutManyIfAbsent(const Source& source, py::handle keys, const Bytes& value,
                           py::handle options, py::list receipts) {
  const BytesList list(keys);
  const auto was_put = AwaitWrite(source, options, [&](DB& db, const auto& how) {
    return db.MultiPutIfAbsent(list.views(), value.view(), how);
  });
  Receipt::Leave(receipts, list.Share(), was_put, RemoverOf(source, value));
  return ToBools(was_put);
}

bool CompareAndSwap(const Source& source, const Bytes& key, const std::optional<Bytes>& expected,
                    const std::optional<Bytes>& desired, py::handle options) {
  return AwaitWrite(source, options, [&](DB& db, const auto& how) {
    return db.CompareAndSwap(key.view(), ViewOrAbsent(expected), ViewOrAbsent(desired), how);
  });
}

int64_t Increment(const Source& source, const Bytes& key, int64_t delta, py::handle options) {
  return AwaitWrite(source, options,
                    [&](DB& db, const auto& how) { return db.Increment(key.view(), delta, how); });
}

bool SetExpiry(const Source& source, const Bytes& key, Seconds ttl, py::handle options) {
  return AwaitWrite(source, options, [&](DB& db, const auto& how) {
    return db.SetExpiry(key.view(), DurationOf(ttl), how);
  });
}

}  // namespace

void DefineWrites(py::module_& module, py::class_<Source>& source) {
  DefineBatch(module);
  DefineTransaction(module);
  source.def("put", &Put)
      .def("write", &Write)
      .def("write_if", &WriteIf)
      .def("put_if_absent", &PutIfAbsent)
      .def("put_many_if_absent", &PutManyIfAbsent)
      .def("compare_and_swap", &CompareAndSwap)
      .def("increment", &Increment)
      .def("set_expiry", &SetExpiry)
      .def("load", [](const Source& self, py::handle pairs,
                      Seconds ttl) { LoadPairs(*self.db, pairs, ttl); })
      .def("transact", &Transact);
}

}  // namespace winnow::python
