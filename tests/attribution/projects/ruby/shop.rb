# frozen_string_literal: true

require "active_support"
require "active_support/cache"
require "active_support/cache/redis_cache_store"
require "rack"

# Reads products through the cache store of Rails.
module Shop
  CACHE = ActiveSupport::Cache::RedisCacheStore.new(url: ENV.fetch("REDIS_URL"))

  def self.read_product(id)
    CACHE.read("product:#{id}")
  end

  def self.list_products
    (0...200).map do |id|
      read_product(id) # SITE list
    end
  end

  def self.export_products
    Array(0...100).map { |id| read_product(id) } # SITE export
  end

  # Sends `count` requests that each read two products, which is no loop worth a batch.
  def self.request_details(count)
    application = lambda do |env|
      [200, {}, env["QUERY_STRING"].split(",").map { |id| read_product(id).to_s }]
    end
    Array.new(count) { |id| Rack::MockRequest.new(application).get("/?#{id},#{id + 100}").status }
  end

  def self.seed_users
    150.times { |id| CACHE.write("user:#{id}", "seed") }
  end
end
