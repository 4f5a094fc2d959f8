// Sets as a data type of the server. Its RDB and AOF files carry every item, in chunks.
#pragma once

#include <exception>

#include "bindings/valkey/server_api.h"
#include "bindings/valkey/store/stored_set.h"

namespace winnow::valkey {

// Null if the server refuses it.
Type* CreateSetType(Context* context);

// Null unless the key has a set.
StoredSet* SetIn(Key* key);
// The key must be open for writing. Whatever it had is deleted.
void PutSetIn(Key* key, SharedSet set);

// Whether the command in hand has already happened somewhere else: on this replica's primary, in a
// file that is being loaded, or on the source of a slot. Nobody would hear a refusal, so a set that
// cannot take such a change must be marked incomplete.
bool MustObey(Context* context);
void MarkIncomplete(StoredSet& set, const std::exception& cause);

// A key that a command has opened.
class SetKey {
 public:
  // Throws if the key is of another type.
  SetKey(Context* context, String* name, int mode);
  SetKey(const SetKey&) = delete;
  ~SetKey();

  // Null if there is no such key. Throws if the set is incomplete.
  StoredSet* Find() const;
  // As Find, but a missing key gets a new set, which NoteChange puts in it.
  StoredSet& FindOrMake();
  // Keeps the key, and tells those who watch it or listen for `event`.
  void NoteChange(const char* event);
  // Makes the key if it is missing, and marks its set incomplete.
  void NoteMissedChange(const std::exception& cause);

 private:
  void MakeSet();
  void Keep();

  Context* const context_;
  String* const name_;
  const OpenedKey key_;
  StoredSet* set_ = nullptr;
  SharedSet new_set_;
};

}  // namespace winnow::valkey
