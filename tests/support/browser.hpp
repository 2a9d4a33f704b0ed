// Headless Chromium, driven by the DevTools protocol from Node.js.
#pragma once

#include <string>
#include <string_view>

namespace gyre::testing {

/// Runs `script`, the body of an async function, and gives what it prints. It has `url`, and:
///
///   ask(method, params)   a command of the protocol
///   run(expression)       its value, in the page
///   load(action)          awaits the action, and the load of the page that follows
///   until(expression)     waits until that is true in the page
std::string browse(const std::string& url, std::string_view script);

}  // namespace gyre::testing
