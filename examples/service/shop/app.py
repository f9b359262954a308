"""The HTTP service. Each request has its own database session and user."""

import asyncio
import json
import os
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import Body, Depends, FastAPI, HTTPException
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from openai import AsyncOpenAI
from sqlalchemy import delete, select
from sqlalchemy.ext.asyncio import AsyncSession

from .generated import tools
from .models import Approval, User, engine, hash_token

MODEL = os.environ["SHOP_MODEL"]
LINES = "application/x-ndjson"
app = FastAPI()
client = AsyncOpenAI()
tools.preload()


class Chat:
    """One request's part of a conversation. What the customer is to see goes into `events`."""

    def __init__(self, db: AsyncSession, user_id: int) -> None:
        self.db, self.user_id = db, user_id
        self.tools = tools.bind(db=db, user_id=user_id)
        self.events: asyncio.Queue[object] = asyncio.Queue()
        self.listeners = {
            "on_progress": lambda each: self.events.put({"progress": each.message}),
            "on_result": lambda each: self.events.put({"tool": each.name, "ok": each.ok}),
        }

    async def ask(self, history: list[Any]) -> AsyncIterator[object]:
        """Stream the model's turn. Only this differs between providers."""
        request = {"messages": history, "tools": self.tools.schemas("openai"), "stream": True}
        async for chunk in await client.chat.completions.create(model=MODEL, **request):
            if chunk.choices and (text := chunk.choices[0].delta.content):
                await self.events.put({"text": text})
            yield chunk

    async def run(self, history: list[Any], stored: str = "", approve: bool = False) -> None:
        """Answer the `stored` calls, if any, and go on until the model is done or a call waits."""
        if stored:
            results = await self.tools.aresume(stored, confirm=lambda _: approve, **self.listeners)
            history += results.messages(with_turn=True)
        while True:
            chunks = [chunk async for chunk in self.ask(history)]
            results = await self.tools.arun(chunks, **self.listeners)
            if results.final or results.pending:
                break
            history += results.messages(with_turn=True)
        if results.pending:
            # Kept on the server, so that the client cannot change the calls that it approves.
            approval = Approval(user_id=self.user_id, history=history, results=results.to_json())
            self.db.add(approval)
            await self.db.commit()
            calls = [[each.name, each.call.arguments] for each in results.pending]
            await self.events.put({"approval": approval.id, "calls": calls})

    async def lines(self, *start: Any) -> AsyncIterator[str]:
        """Run, and yield each event as a line of JSON."""
        task = asyncio.create_task(self.run(*start))
        task.add_done_callback(lambda _: self.events.put_nowait(None))
        try:
            while event := await self.events.get():
                yield f"{json.dumps(event)}\n"
            await task
        finally:
            task.cancel()


async def authenticate(
    bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())],
) -> AsyncIterator[Chat]:
    """Open the request's session, which stays open until its response has been streamed."""
    async with AsyncSession(engine, expire_on_commit=False) as db:
        token_hash = hash_token(bearer.credentials)
        user_id = await db.scalar(select(User.id).where(User.token_hash == token_hash))
        if user_id is None:
            raise HTTPException(401, "unknown token")
        yield Chat(db, user_id)


Authenticated = Annotated[Chat, Depends(authenticate)]


@app.post("/chat")
async def start(chat: Authenticated, prompt: Annotated[str, Body(embed=True)]) -> StreamingResponse:
    """Start a conversation."""
    return StreamingResponse(chat.lines([{"role": "user", "content": prompt}]), media_type=LINES)


@app.post("/approvals/{approval_id}")
async def answer(
    chat: Authenticated, approval_id: str, approve: Annotated[bool, Body(embed=True)]
) -> StreamingResponse:
    """Approve or deny the calls that a conversation waits for, and continue it."""
    # One statement checks the owner and uses the approval up, so only one request can resume it.
    claim = delete(Approval).where(Approval.id == approval_id, Approval.user_id == chat.user_id)
    kept = await chat.db.scalar(claim.returning(Approval))
    await chat.db.commit()
    if kept is None:
        raise HTTPException(404, "no such approval")
    return StreamingResponse(chat.lines(kept.history, kept.results, approve), media_type=LINES)
