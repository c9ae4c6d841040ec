# frozen_string_literal: true

require "minitest/autorun"
require_relative "shop"

# The same tests as in shop_spec.rb.
class ShopTest < Minitest::Test
  def setup
    Shop.seed_users
  end

  def test_list
    assert_equal 200, Shop.list_products.size
  end

  def test_export
    assert_equal 100, Shop.export_products.size
  end

  def test_two_commands_per_request
    assert_equal [200] * 60, Shop.request_details(60)
  end
end
