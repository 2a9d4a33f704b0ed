#include <fmt/compile.h>

#include <map>

#include <gyre/http/files.hpp>

#include "app/version.hpp"
#include "http/date.hpp"
#include "http/http_exchange.hpp"
#include "http/media_types.hpp"
#include "http/rooted_file.hpp"
#include "http/selection.hpp"
#include "http/syntax.hpp"

namespace gyre::http {

/// The table [files.NAME].
struct FilesOptions {
  Path root;
  std::string index = "index.html";
  std::string cache_control = "no-cache";
  /// By extension, ahead of the built-in ones.
  std::map<std::string, std::string> types = {};
};

namespace {

// Up to here, one copy costs less than the system calls that would avoid it.
constexpr std::size_t most_to_send_whole = std::size_t{64} * 1024;
constexpr std::size_t splice_size = std::size_t{1024} * 1024;

// This covers ".." too, though it is the kernel that confines a path.
bool is_hidden(std::string_view path) {
  while (!path.empty()) {
    const std::string_view name = take_until(path, '/');
    if ((name.starts_with('.') && name != ".well-known") || name.contains('\0')) {
      return true;
    }
  }
  return false;
}

std::string_view type_of_file(std::string_view path, const FilesOptions& options) {
  std::string extension(path.substr(path.contains('.') ? path.rfind('.') + 1 : path.size()));
  std::ranges::transform(extension, extension.begin(), to_lower);
  const auto own = options.types.find(extension);
  return own != options.types.end() ? own->second : media_type_for(extension);
}

Representation describe(const struct stat& status) {
  return {.size = static_cast<std::uint64_t>(status.st_size),
          .tag = fmt::format(FMT_COMPILE("\"{:x}.{:x}-{:x}\""), status.st_mtim.tv_sec,
                             status.st_mtim.tv_nsec, status.st_size),
          .modified = status.st_mtim.tv_sec};
}

// A site's files were mostly written together.
const std::string& date_of(std::time_t modified) {
  thread_local std::pair<std::time_t, std::string> last{0, format_date(0)};
  if (last.first != modified) {
    last = {modified, format_date(modified)};
  }
  return last.second;
}

Step<> stream_file(HttpExchange& exchange, RootedFile& file, ReplyHead head, Selection selection) {
  const std::optional<ReplyPacker>& packer = exchange.extras().packer;
  if (packer &&
      packer->suits({head.status, head.content_type, exchange.extras().headers}, selection.size)) {
    exchange.start_stream(head, {});
  } else {
    exchange.start_sized_stream(head, selection.size);
  }
  if (exchange.head().method == "HEAD") {
    co_return;
  }
  // A copied piece congests the connection, and so waits until the socket has room again.
  const std::size_t copy_size = packer ? ReplyPacker::most_on_loop : Stream::congestion_threshold;
  const std::uint64_t end = selection.offset + selection.size;
  for (std::uint64_t offset = selection.offset; offset < end;) {
    const std::size_t wanted = std::min<std::uint64_t>(end - offset, splice_size);
    std::size_t spliced = 0;
    if (!packer && exchange.can_splice() && file.is_resident(offset, wanted)) {
      spliced = exchange.splice_stream(file.descriptor(), offset, wanted);
      offset += spliced;
    }
    if (spliced < wanted) {
      const Buffer piece = co_await file.read(offset, std::min(wanted - spliced, copy_size));
      offset += piece.size();
      co_await exchange.write_stream(piece.view());
    } else if (offset < end) {
      co_await exchange.write_stream({});
      co_await yield();
    }
  }
}

Step<> send_file(HttpExchange& exchange, RootedFile& file, std::string_view type,
                 const FilesOptions& options) {
  const Representation whole = describe(file.status());
  const Selection selection = select_bytes(whole, exchange.head().method, exchange.headers());
  if (selection.status >= 400) {
    const Header range{"Content-Range", fmt::format("bytes */{}", whole.size)};
    exchange.send_problem({.status = selection.status},
                          {&range, selection.status == 416 ? 1U : 0U});
    co_return;
  }
  Extras& extras = exchange.extras();
  constexpr std::size_t most_headers = 7;
  extras.headers.reserve(extras.headers.size() + most_headers);
  extras.suggest_header("ETag", whole.tag);
  extras.suggest_header("Last-Modified", date_of(whole.modified));
  extras.suggest_header("Cache-Control", options.cache_control);
  extras.suggest_header("Accept-Ranges", "bytes");
  extras.suggest_header("X-Content-Type-Options", "nosniff");
  if (selection.status == 206) {
    extras.add_header("Content-Range",
                      fmt::format("bytes {}-{}/{}", selection.offset,
                                  selection.offset + selection.size - 1, whole.size));
  }
  const ReplyHead head{selection.status, type};
  if (selection.size > most_to_send_whole) {
    co_await stream_file(exchange, file, head, selection);
  } else if (selection.size > 0) {
    const Buffer bytes = co_await file.read(selection.offset, selection.size);
    exchange.send(head, bytes.view());
  } else {
    exchange.send(head, {});
  }
}

}  // namespace

struct Files::Site : gyre::detail::Counted {
  /// A folder's path without its slash is redirected if it is also the end of the URL.
  Step<> serve(HttpExchange& exchange, std::string path, bool is_url) const {
    // They record the reply, so that the end of the Cmd does not add another.
    exchange.extras();
    const bool names_folder = path.empty() || path.ends_with('/');
    if (names_folder) {
      path += options.index;
    }
    std::optional<RootedFile> file;
    if (!is_hidden(path)) {
      file = co_await RootedFile::open(root, path);
    }
    const mode_t mode = file ? file->status().st_mode : 0;
    if (S_ISREG(mode)) {
      co_await send_file(exchange, *file, type_of_file(path, options), options);
    } else if (S_ISDIR(mode) && is_url && !names_folder && !options.index.empty()) {
      // It is relative, so that no spelling of the path can lead to another host.
      const Head& head = exchange.head();
      Response::redirect(fmt::format(".{}/{}{}", head.path.substr(head.path.rfind('/')),
                                     head.query.empty() ? "" : "?", head.query),
                         301)
          .send_to(exchange);
    } else {
      exchange.reply_absent();
    }
  }

  FilesOptions options{};
  SharedDescriptor root;
};

Files Files::inject(const Injection& injection) const {
  Files files(name_.empty() ? std::string(injection.name) : name_);
  files.site_ = gyre::detail::Shared(new Site);
  FilesOptions& options = files.site_->options;
  const std::string table = Version::table_of("files", files.name_);
  reflect::Document& document = injection.version.document();
  document.read(table, reflect::type_of<FilesOptions>(), &options);
  try {
    check_header("Cache-Control", options.cache_control);
    for (const auto& [extension, type] : options.types) {
      check_response({.content_type = type});
    }
    files.site_->root = RootedFile::open_root(options.root.text);
  } catch (const Error& error) {
    throw Error(Code::invalid_argument,
                fmt::format("{}: {}: {}", document.where(table), table, error.message()));
  }
  return files;
}

const Files::Site& Files::site() const {
  return gyre::detail::injected(site_.operator->(), "http::Files");
}

Step<> Files::send(ReplyStream out, std::string path) const {
  return site().serve(HttpExchange::of(out), std::move(path), false);
}

Step<> Files::operator()(Request request, ReplyStream out) const {
  HttpExchange& exchange = HttpExchange::of(out);
  const Segment& last = exchange.route().segments.back();
  const bool has_path = last.kind != Segment::Kind::literal;
  return site().serve(exchange, has_path ? request.parameter(last.text) : "", true);
}

}  // namespace gyre::http
