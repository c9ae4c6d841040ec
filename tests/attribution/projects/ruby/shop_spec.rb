# frozen_string_literal: true

require_relative "shop"

RSpec.describe Shop do
  before { Shop.seed_users }

  it("test_list") { expect(Shop.list_products.size).to eq(200) }
  it("test_export") { expect(Shop.export_products.size).to eq(100) }
  it("test_two_commands_per_request") { expect(Shop.request_details(60)).to all(eq(200)) }
end
