#pragma once

#include "base/json.h"

namespace redoubt::http {

// openapi.json. It is what routes a request, and says who may send it and what it may contain.
class ApiContract {
 public:
  static std::string_view text();
  static Result<ApiContract> load();

  struct Match {
    const JsonValue* operation = nullptr;  // null where the path has no such method
    Strings methods;                       // all that the path has; none where it is unknown
    Strings names;                         // what stands for {sandbox} and its like
  };
  Match match(std::string_view method, std::string_view path) const;

  // As an object, with the types that the operation gives them.
  Result<JsonValue> read_query(const JsonValue& operation, std::string_view query) const;
  // Knows the keywords that the requests' schemas use. `name` is what an error calls the value.
  Result<> check_value(const JsonValue& schema, const JsonValue& value,
                       const std::string& name) const;

 private:
  Result<> check_members(const JsonValue& schema, const JsonValue& object,
                         const std::string& name) const;

  JsonValue document_;
};

}  // namespace redoubt::http
