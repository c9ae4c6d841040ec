# frozen_string_literal: true

# client.rb MODE URL [START_FILE]: the workload of client.py, on redis-rb threads.
require "openssl"
require "redis"
_, url, *start_files = ARGV
clients = Array.new(4) do
  Redis.new(url: url, ssl_params: { verify_mode: OpenSSL::SSL::VERIFY_NONE })
end
clients.each(&:ping)
$stdout.syswrite("ready\n")
sleep 0.01 until start_files.all? { |path| File.exist?(path) }
clients.map do |client|
  Thread.new do
    200.times { |index| client.get("user:#{index}:profile") }
    client.pipelined { |pipeline| 300.times { |index| pipeline.incrby("counter:#{index}", 1) } }
    client.set("large", "x" * 1_000_000)
    client.getrange("large", 0, -1)
  end
end.each(&:join)
