# frozen_string_literal: true

# Records the call site of each command of redis-rb and redis-client for `respscope run`.
# The record format is in doc/call-sites.md.
module RespscopeHook
  MAX_FRAMES = 5
  CAPTURED_FRAMES = 60
  MAX_RECORD_SIZE = 4096
  COMMANDS_PER_RECORD = 32
  MAX_CACHED_PATHS = 20_000
  DIGESTED_BYTES = 200
  DIGEST_MODULUS = 4_294_967_291
  LIBRARY_PATH = %r{\A<|/gems/|/lib/ruby/|/bin/(bundle|rake|rspec)[\d.]*\z}.freeze
  # Beyond these files is the test that sent an HTTP request, the server, or the test runner.
  ENTRY_POINT_PATH = %r{/rack/(test|mock)|/action_dispatch/testing/|/puma/
                       |/minitest/test\.rb|/rspec/core/example\.rb}x.freeze
  # The methods that run one request or job, by module.
  ENTRY_POINTS = {
    "Rack::MockRequest" => :request,
    "Rack::Test::Session" => :process_request,
    "ActionDispatch::Executor" => :call,
    "Puma::Request" => :handle_request,
    "WEBrick::HTTPServer" => :service,
    "ActiveJob::Execution" => :perform_now,
    "Sidekiq::Processor" => :process
  }.freeze
  MODULE_NAME = Module.instance_method(:name)

  @records_path = ENV.fetch("RESPSCOPE_RECORDS", nil)
  # The frames of one file share their path object, so a lookup needs no hash of its text.
  @path_roles = {}.compare_by_identity
  @frame_fields = {}.compare_by_identity # by path, then by line
  @entry_point_traces = {} # by module name
  @invocation_count = 0
  @ports = ObjectSpace::WeakMap.new

  class << self
    # `commands` is an array of commands, and `socket` is nil if it is unknown.
    def record_commands(socket, commands)
      return unless @records_path

      port = find_local_port(socket)
      caller_id = Thread.current[:respscope_invocations]&.last
      context = "#{Process.pid}.#{Fiber.current.object_id}\t#{caller_id}\t#{describe_test}\t" \
                "#{describe_stack}"
      0.step(commands.size - 1, COMMANDS_PER_RECORD) do |start|
        names = commands[start, COMMANDS_PER_RECORD].map! { |command| describe_command(command) }
        write_record("commands\t#{port}\t#{names.join(' ')}\t#{context}\n")
      end
    rescue StandardError => e
      write_record("failure\t#{e.class} in the Ruby hook\n")
    end

    # A thread that runs no test, such as a server's, belongs to the most recent one.
    def update_minitest_phase(test, phase)
      @minitest_fields = "#{phase}\t#{clean_field("#{test.class}##{test.name}", 400)}"
      Thread.current.thread_variable_set(:respscope_test, @minitest_fields)
    end

    def patch_module(target)
      case name = MODULE_NAME.bind(target).call
      when "Redis::Client" # from redis-rb 5 on, it has no `process` and uses redis-client
        target.prepend(RedisRbPatch) if target.method_defined?(:process)
      when "RedisClient::ConnectionMixin" then target.prepend(RedisClientPatch)
      when "Minitest::Test" then target.prepend(MinitestPatch)
      else trace_entry_point(target, name) if ENTRY_POINTS.key?(name)
      end
    end

    private

    # Makes each invocation a caller of its own. Unlike a wrapper, a trace point is in no backtrace.
    def trace_entry_point(target, name)
      return if @entry_point_traces[name]

      trace = TracePoint.new(:call, :return) do |point|
        invocations = Thread.current[:respscope_invocations] ||= []
        point.event == :call ? invocations.push(@invocation_count += 1) : invocations.pop
      end
      trace.enable(target: target.instance_method(ENTRY_POINTS[name]))
      @entry_point_traces[name] = trace
    rescue NameError, ArgumentError
      nil # another file or no version of the module defines the method
    end

    def write_record(record)
      # NONBLOCK makes the open fail instead of wait if respscope has ended.
      @channel ||= File.new(@records_path, File::WRONLY | File::NONBLOCK).binmode
      @channel.sync = true
      @channel.write(record.bytesize <= MAX_RECORD_SIZE ? record : "oversized\n")
    rescue SystemCallError, IOError
      @records_path = nil
    end

    def clean_field(text, max_size)
      field = text.to_s.b[0, max_size]
      field.match?(/[\x00-\x1f]/) ? field.tr("\x00-\x1f", " ") : field
    end

    def find_local_port(socket)
      socket ? @ports[socket] ||= socket.to_io.local_address.ip_port : 0
    rescue StandardError
      0
    end

    # Returns the name of `command` and the digest of its first argument.
    def describe_command(command)
      name, argument = command[1].is_a?(Array) ? command.flatten : command
      argument = "" if name.size == 4 && name.to_s.casecmp?("AUTH")
      digest = argument.to_s.byteslice(0, DIGESTED_BYTES).unpack1("H*").to_i(16) % DIGEST_MODULUS
      "#{name[0, 32]} #{digest}"
    end

    # Returns the phase and the name of the current test, separated by a tab.
    def describe_test
      return describe_rspec_example if defined?(::RSpec.current_example) && !@minitest_fields

      Thread.current.thread_variable_get(:respscope_test) || @minitest_fields || "\t"
    end

    def describe_rspec_example
      phase = case defined?(::RSpec.current_scope) && ::RSpec.current_scope
              when /\Abefore/ then "setup"
              when /\Aafter/ then "teardown"
              else "call"
              end
      example = ::RSpec.current_example
      unless example.equal?(@rspec_example)
        name = example && "#{example.id.delete_prefix('./')} #{example.full_description}"
        @rspec_name = clean_field(name, 400)
        @rspec_example = example
      end
      "#{phase}\t#{@rspec_name}"
    end

    def classify_path(path)
      [@path_roles, @frame_fields].each(&:clear) if @path_roles.size >= MAX_CACHED_PATHS
      return :cache if path.include?("/active_support/cache")
      return :user unless path == __FILE__ || path.match?(LIBRARY_PATH)

      path.match?(ENTRY_POINT_PATH) ? :entry_point : :library
    end

    # Returns the library and the frames.
    def describe_stack
      library = "redis-rb"
      frames = []
      locations = caller_locations(3, CAPTURED_FRAMES)
      index = -1
      while (location = locations[index += 1]) # faster than `each`
        path = location.path or next
        role = @path_roles[path] ||= classify_path(path)
        next if role == :library
        break if role == :entry_point
        next library = "rails" if role == :cache

        # A method written in C has the position of its caller, which comes next.
        frames.pop if frames.last&.lineno == location.lineno && frames.last.path == path
        break if frames.size == MAX_FRAMES

        frames << location
      end
      frames.map! { |frame| describe_frame(frame) }.unshift(library).join("\t")
    end

    def describe_frame(location)
      (@frame_fields[location.path] ||= {})[location.lineno] ||= [
        clean_field(location.absolute_path || location.path, 300), location.lineno,
        clean_field(location.base_label, 80)
      ].join("\t")
    end
  end

  # Prepended to Redis::Client of redis-rb 4.
  module RedisRbPatch
    def process(commands)
      RespscopeHook.record_commands(connection.instance_variable_get(:@sock), commands)
      super
    end
  end

  # Prepended to the connections of redis-client.
  module RedisClientPatch
    def call(command, *)
      RespscopeHook.record_commands(respscope_socket, [command])
      super
    end
    ruby2_keywords :call if respond_to?(:ruby2_keywords, true)

    def call_pipelined(commands, *)
      RespscopeHook.record_commands(respscope_socket, commands)
      super
    end
    ruby2_keywords :call_pipelined if respond_to?(:ruby2_keywords, true)

    private

    def respscope_socket
      @io.instance_variable_get(:@io) if defined?(@io)
    end
  end

  # Prepended to Minitest::Test. None of these methods is on the stack while a test runs.
  module MinitestPatch
    def before_setup
      RespscopeHook.update_minitest_phase(self, "setup")
      super
    end

    def after_setup
      super
      RespscopeHook.update_minitest_phase(self, "call")
    end

    def before_teardown
      RespscopeHook.update_minitest_phase(self, "teardown")
      super
    end
  end

  if @records_path
    require "fiber" unless Fiber.respond_to?(:current)
    TracePoint.new(:end) { |event| patch_module(event.self) }.enable
  end
end
