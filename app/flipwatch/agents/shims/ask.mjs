// Relays one message to the supervisor. The answer may have `stop`, `say` or `deny`. It holds a call by not coming.
import { connect } from "node:net"

const SOCKET = "@SOCKET@"

export const ask = (agent, message) => new Promise((answer) => {
  const body = Buffer.from(JSON.stringify(message))
  let reply = "", hasEnded = false
  const link = connect(SOCKET)
  link.write(`POST /${agent} HTTP/1.1\r\ncontent-length: ${body.length}\r\n\r\n${body}`)
  link.setEncoding("utf8").on("data", (part) => (reply += part))
  link.on("error", (error) => (hasEnded = error.code === "ENOENT")) // a run that ends removes its socket
  link.on("close", () => {
    const [, text] = reply.split("\r\n\r\n")
    answer(text ? JSON.parse(text) : hasEnded ? {} : { stop: "flipwatch has gone." })
  })
})
