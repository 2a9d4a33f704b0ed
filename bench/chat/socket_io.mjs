// node socket_io.mjs PORT is a chat server on Socket.IO, with no history. As its "Performance
// tuning" page advises, it has the native add-ons of ws, and drops each socket's first request.
// It takes a client's word for its name, tracks no presence and remembers no message's id.

import { createRequire } from "node:module";

const require = createRequire(new URL("../../build/peers/socket.io/", import.meta.url));
// ws would go on silently without them.
require("bufferutil");
require("utf-8-validate");

const server = require("node:http").createServer();
const io = require("socket.io")(server, {
  transports: ["websocket"],
  perMessageDeflate: false,
  serveClient: false,
});
io.engine.on("connection", (socket) => (socket.request = null));
io.on("connection", (socket) => {
  const from = socket.handshake.auth.user;
  socket.on("open", ({ room }, acknowledge) => {
    socket.join(room);
    acknowledge();
  });
  socket.on("send", ({ room, id, text }, acknowledge) => {
    if (!socket.rooms.has(room)) return acknowledge("permission_denied");
    io.to(room).emit("message", { room, id, from, text, time: new Date() });
    acknowledge();
  });
});
server.listen({ host: "127.0.0.1", port: Number(process.argv[2]), backlog: 4096 });
