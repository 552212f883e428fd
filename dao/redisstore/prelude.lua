-- Begins both scripts. ARGV[1] is the caller's generation.

---@type table<string, string>
local held = {}
---@type string[]
local flat = redis.call('HGETALL', KEYS[1])
for i = 1, #flat, 2 do
  held[flat[i]] = flat[i + 1]
end
if tonumber(held.min_reader or '1') > 1 then
  return redis.error_reply('NEWERFORMAT')
end

-- A restart changes run_id, and a promotion changes master_replid. Data from another life may be
-- older than what was handed out.
---@type string
local life = string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')
  .. string.match(redis.call('INFO', 'replication'), 'master_replid:(%x+)')

---@type boolean
local usable = held.life == life and held.generation == ARGV[1]
