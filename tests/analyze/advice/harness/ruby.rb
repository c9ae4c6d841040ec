# frozen_string_literal: true

# The harness for redis-rb and Rails. See ../harness.h and ../cases.h.

require "digest"
require "redis"
require "zlib"

$stdout.sync = true
PORT = Integer(ENV.fetch("PORT"))
URL = "redis://127.0.0.1:#{PORT}"

def add_numbered_names(variables)
  variables.flat_map { |name, value| ["", 2, 3, 4, 5].map { |n| [:"#{name}#{n}", value] } }.to_h
end

def create_item(number)
  add_numbered_names(
    id: number, key: "k#{number}", value: "v#{number}", field: "f#{number}", member: "m#{number}",
    score: number, increment: number, longitude: number, latitude: number, argument: "a#{number}",
    entry: "#{number}-1", token: "t#{number}", index: 0, args: ["f#{number}", "v#{number}"]
  )
end

Item = Struct.new(*create_item(1).keys)
VARIABLES = {
  **add_numbered_names(seconds: 60, millis: 60_000, limit: 3, start: 0, stop: 5, low: 0, high: 5),
  **create_item(7),
  items: (1..25).map { |number| Item.new(*create_item(number).values) },
  count: 5, pattern: "k*", change: "+", prefix: "node:", suffix: "", destination: "done",
  group: "workers", consumer: "c", fields: %w[f1 f2], sha: ENV.fetch("SHA", nil),
  source: "return redis.call('APPEND',KEYS[1],ARGV[1]..'!')",
  host: "127.0.0.1", port: PORT, url: URL, database: 2, replies: []
}.freeze

def handle(reply)
  case reply
  when Hash, Array then reply.each { |element| handle(element) }
  when Float then print format("%g ", reply)
  else print "#{reply == true ? 1 : reply} "
  end
end

def compute(*)
  "computed"
end

def run_code(index, clients = {})
  context = TOPLEVEL_BINDING.dup
  VARIABLES.merge(clients).each { |name, value| context.local_variable_set(name, value) }
  context.eval(File.read("#{index.to_i}.code", encoding: "UTF-8"))
  handle(context.local_variable_get(:replies))
  context
end

def serve_client
  require "connection_pool"
  redis = Redis.new(url: URL)
  puts "END"
  $stdin.each_line do |index|
    puts "strlen:#{run_code(index, redis: redis).local_variable_get(:redis).strlen('k7')}", "END"
  end
end

# The part of Rails that the code uses.
module Rails
  def self.cache
    @cache ||= ActiveSupport::Cache::RedisCacheStore.new(url: URL)
  end
end

def fill_cache
  Rails.cache.clear
  (1..20).each { |number| Rails.cache.write("product:#{number}", { "name" => "v#{number}" }) }
  puts "END"
end

def serve_rails
  require "logger"
  require "active_support/all"
  fill_cache
  $stdin.each_line do |index|
    run_code(index)
    %w[product:7 product:25 lock:7].each do |key|
      print "#{key}="
      handle(Rails.cache.read(key) || "none")
    end
    fill_cache
  end
end

ENV.fetch("VARIANT") == "rails" ? serve_rails : serve_client
